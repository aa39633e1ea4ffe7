/* Canonical correlation: pairs of a backward filter on the EEG and a forward one on the envelope.
 */
#include "correlation.h"
#include "decoder.h"
#include "learner.h"

enum { N_PAIRS = EAAD_CCA_PAIRS, ENVELOPE_SHIFT = 15 };

typedef struct {
    const eeg_kernels *kernels;
    const uint8_t *channel_health;
    size_t n_channels, n_talkers, n_lags;
    int16_t *eeg_filters;            /* [N_PAIRS][n_lags][n_channels] */
    const int16_t *envelope_filters; /* [N_PAIRS][n_lags], oldest first */
    int16_t *eeg;                    /* the last n_lags rows, oldest first */
    int16_t *envelopes;              /* the last 2 n_lags - 1 */
    correlation windows[N_PAIRS];

    /* Given its envelope filter, a pair's EEG filter is a least-squares solution like any other. */
    const int32_t *crosses; /* [N_PAIRS][n_lags][n_channels] */
    lagged_sums sums;
    solver solver;
    size_t solver_steps, n_started;
} cca;

static bool measure(const eaad_branch *b, size_t n_channels, eaad_model_lengths *lengths) {
    lengths->weights = N_PAIRS * b->n_lags * (n_channels + 1);
    lengths->classifier = N_PAIRS * b->n_lags * n_channels;
    lengths->statistics = eaad_statistics_length(b->n_lags, n_channels);
    return b->front_end.n_bands == 1 && b->n_lags >= 1;
}

static bool accepts(const eaad_model *m) {
    return m->weights && m->classifier && m->statistics &&
           eaad_weights_fit(m->weights, N_PAIRS, m->branch.n_lags * m->n_channels) &&
           eaad_statistics_possible(m->statistics, m->branch.n_lags, m->n_channels);
}

static void *lay_out(arena *a, const eaad_engine_config *config, const uint8_t *channel_health) {
    const eaad_model *model = config->model;
    size_t n_lags = model->branch.n_lags, n = model->n_channels, length = n_lags * n;
    eaad_learner_config shape = {.n_channels = model->n_channels,
                                 .n_lags = model->branch.n_lags,
                                 .reference = (eaad_reference)model->branch.reference,
                                 .isa = config->isa};
    cca c = {.kernels = eaad_eeg_kernels(config->isa),
             .channel_health = channel_health,
             .n_channels = n,
             .n_talkers = config->steering.n_talkers,
             .n_lags = n_lags,
             .sums = {n, n_lags, n, model->statistics[0], NULL, NULL},
             .solver = eaad_solver_lay_out(a, &shape),
             .n_started = N_PAIRS};
    c.solver_steps =
        N_PAIRS * eaad_solver_steps_per_sample(&c.solver, model->branch.front_end.rate_hz);
    c.eeg_filters = arena_copy(a, model->weights, N_PAIRS * length * sizeof(int16_t));
    c.envelope_filters =
        arena_copy(a, model->weights + N_PAIRS * length, N_PAIRS * n_lags * sizeof(int16_t));
    c.eeg = arena_take(a, length * sizeof *c.eeg);
    c.envelopes = arena_take(a, (2 * n_lags - 1) * c.n_talkers * sizeof *c.envelopes);
    c.crosses = arena_copy(a, model->classifier, N_PAIRS * length * sizeof *c.crosses);
    c.sums.cross = arena_take(a, length * sizeof(int64_t));
    c.sums.covariance = arena_copy(a, model->statistics + 1 + length, length * n * sizeof(int64_t));
    return arena_copy(a, &c, sizeof c);
}

static void start_pair(cca *c) {
    size_t length = c->n_lags * c->n_channels;
    for (size_t i = 0; i < length; i++) c->sums.cross[i] = c->crosses[c->n_started * length + i];
    eaad_solver_start(&c->solver, &c->sums, c->channel_health);
    c->n_started++;
}

static void health_changed(void *state) {
    cca *c = state;
    c->n_started = 0;
    start_pair(c);
}

static void filter_envelopes(const cca *c, size_t pair, int16_t *out) {
    for (size_t k = 0; k < c->n_talkers; k++) {
        int64_t sum = 0;
        for (size_t i = 0; i < c->n_lags; i++)
            sum += c->envelope_filters[pair * c->n_lags + i] * c->envelopes[i * c->n_talkers + k];
        out[k] = (int16_t)saturate(round_shift(sum, ENVELOPE_SHIFT), EAAD_MAX_CONDITIONED);
    }
}

static void step(void *state, const int16_t *row, bool usable) {
    cca *c = state;
    size_t length = c->n_lags * c->n_channels;
    slide(c->eeg, c->n_lags, row, c->n_channels);
    slide(c->envelopes, 2 * c->n_lags - 1, row + c->n_channels, c->n_talkers);
    for (size_t pair = 0; pair < N_PAIRS && usable; pair++) {
        int16_t heard[EAAD_MAX_TALKERS];
        filter_envelopes(c, pair, heard);
        int32_t response = c->kernels->dot(c->eeg_filters + pair * length, c->eeg, length);
        correlation_add(&c->windows[pair], response, heard, c->n_talkers);
    }
    int16_t *solving = c->eeg_filters + (c->n_started - 1) * length;
    if (eaad_solver_continue(&c->solver, c->solver_steps, solving) != SOLVER_BUSY &&
        c->n_started < N_PAIRS)
        start_pair(c);
}

/* A talker's score is the mean of their two best pairs. That is above 0 even for noise, which would
 * open the gate, so all scores are lowered alike until they add up to what the plain means do. */
static bool score(void *state, int32_t *scores_q16) {
    cca *c = state;
    int32_t excess_q16 = 0, n_scored = 0;
    for (size_t k = 0; k < c->n_talkers; k++) {
        int64_t total_q16 = 0, worst_q16 = ONE_Q16;
        for (size_t pair = 0; pair < N_PAIRS; pair++) {
            int32_t pair_q16 = correlation_q16(&c->windows[pair], k);
            total_q16 += pair_q16;
            worst_q16 = min64(worst_q16, pair_q16);
        }
        scores_q16[k] = EAAD_NO_SCORE;
        if (worst_q16 == EAAD_NO_SCORE) continue;
        scores_q16[k] = (int32_t)((total_q16 - worst_q16) / (N_PAIRS - 1));
        excess_q16 += scores_q16[k] - (int32_t)(total_q16 / N_PAIRS);
        n_scored++;
    }
    for (size_t k = 0; k < c->n_talkers; k++)
        if (scores_q16[k] != EAAD_NO_SCORE) scores_q16[k] -= excess_q16 / n_scored;
    memset(c->windows, 0, sizeof c->windows);
    return true;
}

const decoder eaad_cca_decoder = {.hears = true,
                                  .measure = measure,
                                  .accepts = accepts,
                                  .lay_out = lay_out,
                                  .step = step,
                                  .health_changed = health_changed,
                                  .score = score};
