/* Canonical correlation: pairs of a backward filter on the EEG and a forward one on the envelope.
 */
#include "correlation.h"
#include "decoder.h"
#include "filter_set.h"
#include "learner.h"

enum { N_PAIRS = EAAD_CCA_PAIRS, ENVELOPE_SHIFT = 15 };

typedef struct {
    size_t n_channels, n_talkers, n_lags;
    /* Given its envelope filter, a pair's EEG filter is a least-squares solution like any other. */
    filter_set eeg_filters;
    const int16_t *envelope_filters; /* [N_PAIRS][n_lags], oldest first */
    int16_t *eeg;                    /* the last n_lags rows, oldest first */
    int16_t *envelopes;              /* the last 2 n_lags - 1 */
    correlation windows[N_PAIRS];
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
    cca c = {.n_channels = n,
             .n_talkers = config->steering.n_talkers,
             .n_lags = n_lags,
             .eeg_filters = eaad_filter_set_lay_out(a, config, channel_health, N_PAIRS, N_PAIRS)};
    eaad_filter_set_load(&c.eeg_filters, 0, N_PAIRS, model->weights, model->classifier);
    c.envelope_filters =
        arena_copy(a, model->weights + N_PAIRS * length, N_PAIRS * n_lags * sizeof(int16_t));
    c.eeg = arena_take(a, length * sizeof *c.eeg);
    c.envelopes = arena_take(a, (2 * n_lags - 1) * c.n_talkers * sizeof *c.envelopes);
    return arena_copy(a, &c, sizeof c);
}

static void health_changed(void *state) {
    eaad_filter_set_solve_from(&((cca *)state)->eeg_filters, 0);
}

static void filter_envelopes(const cca *c, int16_t out[N_PAIRS][EAAD_MAX_TALKERS]) {
    for (size_t k = 0; k < c->n_talkers; k++) {
        int64_t sums[N_PAIRS] = {0};
        for (size_t i = 0; i < c->n_lags; i++)
            for (size_t pair = 0; pair < N_PAIRS; pair++)
                sums[pair] += (int64_t)c->envelope_filters[pair * c->n_lags + i] *
                              c->envelopes[i * c->n_talkers + k];
        for (size_t pair = 0; pair < N_PAIRS; pair++)
            out[pair][k] =
                (int16_t)saturate(round_shift(sums[pair], ENVELOPE_SHIFT), EAAD_MAX_CONDITIONED);
    }
}

static void correlate(cca *c) {
    int32_t responses[N_PAIRS];
    int16_t heard[N_PAIRS][EAAD_MAX_TALKERS];
    eaad_filter_set_apply(&c->eeg_filters, responses, c->eeg);
    filter_envelopes(c, heard);
    for (size_t pair = 0; pair < N_PAIRS; pair++)
        correlation_add(&c->windows[pair], responses[pair], heard[pair], c->n_talkers);
}

static void step(void *state, const int16_t *row, bool usable) {
    cca *c = state;
    slide(c->eeg, c->n_lags, row, c->n_channels);
    slide(c->envelopes, 2 * c->n_lags - 1, row + c->n_channels, c->n_talkers);
    if (usable) correlate(c);
    eaad_filter_set_step(&c->eeg_filters);
}

/* A talker's score is the mean of their two best pairs. That is above 0 even for noise, which would
 * open the gate, so all scores are lowered alike until they add up to what the plain means do. */
static bool score(void *state, int32_t *scores_q16) {
    cca *c = state;
    int32_t excess_q16 = 0, n_scored = 0;
    for (size_t k = 0; k < c->n_talkers; k++) {
        int64_t total_q16 = 0, worst_q16 = ONE_Q16;
        for (size_t pair = 0; pair < N_PAIRS; pair++) {
            int32_t pair_q16 = eaad_correlation_q16(&c->windows[pair], k);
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
