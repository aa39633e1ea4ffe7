/* Stimulus reconstruction: a backward model, fixed or teaching itself.
 *
 * On its own it adapts as Geirnaert, Francart and Bertrand (2022) do: each segment is labelled
 * once, by a decoder that has not seen it, and then joins statistics that fade. With companions, it
 * is taught as they are. */
#include "correlation.h"
#include "decoder.h"
#include "learner.h"

enum { SEGMENT_S = 60, MEMORY_SEGMENTS = 10, KEEP_Q30 = ONE_Q30 - ONE_Q30 / MEMORY_SEGMENTS };

typedef struct {
    const eeg_kernels *kernels;
    const uint8_t *channel_health;
    size_t n_channels, n_talkers, n_lags;
    int16_t *weights;
    bool has_weights;
    int16_t *eeg, *envelopes; /* the last n_lags rows, oldest first */
    correlation window;

    bool solves, adapts, labels_itself, in_gap;
    uint32_t rate_hz;
    int64_t segment_samples;
    size_t solver_steps; /* per sample */
    correlation segment;
    eaad_learner learner;
} reconstruction;

static bool measure(const eaad_branch *b, size_t n_channels, eaad_model_lengths *lengths) {
    lengths->weights = b->n_lags * n_channels;
    lengths->statistics = eaad_statistics_length(b->n_lags, n_channels);
    return b->front_end.n_bands == 1 && b->n_lags >= 1;
}

static bool accepts(const eaad_model *m) {
    return (!m->weights || eaad_weights_fit(m->weights, 1, m->branch.n_lags * m->n_channels)) &&
           (!m->statistics ||
            eaad_statistics_possible(m->statistics, m->branch.n_lags, m->n_channels));
}

/* However long a model was trained, it weighs no more than a full memory, or it could not adapt. */
static void seed(reconstruction *r, const int64_t *statistics) {
    int64_t full = (MEMORY_SEGMENTS - 1) * r->segment_samples;
    eaad_learner_restore(&r->learner, statistics);
    if (r->labels_itself && statistics[0] > full + r->segment_samples)
        eaad_learner_forget(&r->learner, (int32_t)eaad_ratio(full, statistics[0], 30));
}

static void *lay_out(arena *a, const eaad_engine_config *config, const uint8_t *channel_health) {
    const eaad_model *model = config->model;
    uint32_t rate_hz = model->branch.front_end.rate_hz;
    reconstruction r = {.kernels = eaad_eeg_kernels(config->isa),
                        .channel_health = channel_health,
                        .n_channels = model->n_channels,
                        .n_talkers = config->steering.n_talkers,
                        .n_lags = model->branch.n_lags,
                        .has_weights = model->weights != NULL,
                        .adapts = config->adapt,
                        .labels_itself = config->adapt && model->n_companions == 0,
                        .rate_hz = rate_hz,
                        .segment_samples = SEGMENT_S * rate_hz};
    r.weights = arena_copy(a, model->weights, r.n_lags * r.n_channels * sizeof *r.weights);
    r.eeg = arena_take(a, r.n_lags * r.n_channels * sizeof *r.eeg);
    r.envelopes = arena_take(a, r.n_lags * r.n_talkers * sizeof *r.envelopes);
    r.solves = r.adapts || model->statistics;
    if (r.solves) {
        eaad_learner_config learner = {.n_channels = model->n_channels,
                                       .n_lags = model->branch.n_lags,
                                       .n_talkers =
                                           r.labels_itself ? config->steering.n_talkers : 1,
                                       .reference = (eaad_reference)model->branch.reference,
                                       .isa = config->isa};
        r.learner = eaad_learner_lay_out(a, &learner);
        r.solver_steps = eaad_solver_steps_per_sample(&r.learner.solver, rate_hz);
        if (a->base && model->statistics) seed(&r, model->statistics);
    }
    return arena_copy(a, &r, sizeof r);
}

static void start_solving(void *state) {
    reconstruction *r = state;
    if (r->solves) eaad_learner_start_solving(&r->learner, r->channel_health);
}

/* A decoder that is absent, or follows nobody, would only confirm its own guesses. The mean of the
 * envelopes is taught instead: the EEG follows every talker a little, so that needs no label. */
static int best_talker(const reconstruction *r) {
    int talker = EAAD_ALL_TALKERS;
    int32_t best_q16 = 0, total_q16 = 0;
    for (size_t k = 0; k < r->n_talkers; k++) {
        int32_t score_q16 = eaad_correlation_q16(&r->segment, k);
        if (score_q16 == EAAD_NO_SCORE) continue;
        total_q16 += score_q16;
        if (score_q16 > best_q16) talker = (int)k, best_q16 = score_q16;
    }
    return total_q16 > 0 ? talker : EAAD_ALL_TALKERS;
}

static void learn_unaided(reconstruction *r, const int16_t *row, int32_t estimate) {
    eaad_learner_add(&r->learner, row, row + r->n_channels, 1);
    correlation_add(&r->segment, estimate, r->envelopes, r->n_talkers);
    if (r->segment.n < r->segment_samples) return;
    eaad_learner_label(&r->learner, best_talker(r));
    start_solving(r);
    eaad_learner_forget(&r->learner, KEEP_Q30);
    r->segment = (correlation){0};
}

static void step(void *state, const int16_t *row, bool usable) {
    reconstruction *r = state;
    /* The response comes after the sound, so the lags reconstruct the oldest envelope kept. */
    slide(r->eeg, r->n_lags, row, r->n_channels);
    slide(r->envelopes, r->n_lags, row + r->n_channels, r->n_talkers);
    int32_t estimate;
    r->kernels->dots(&estimate, r->weights, 0, 1, r->eeg, r->n_lags * r->n_channels);
    if (usable) correlation_add(&r->window, estimate, r->envelopes, r->n_talkers);

    if (eaad_solver_continue(&r->learner.solver, r->solver_steps, r->weights) == SOLVER_DONE)
        r->has_weights = true;
    if (!r->labels_itself) return;
    if (usable)
        learn_unaided(r, row, estimate);
    else if (!r->in_gap)
        eaad_learner_gap(&r->learner);
    r->in_gap = !usable;
}

static bool score(void *state, int32_t *scores_q16) {
    reconstruction *r = state;
    for (size_t k = 0; k < r->n_talkers; k++) scores_q16[k] = eaad_correlation_q16(&r->window, k);
    r->window = (correlation){0};
    return true;
}

static void learn(void *state, const int16_t *row, const belief *label) {
    reconstruction *r = state;
    if (!row) {
        eaad_learner_gap(&r->learner);
        return;
    }
    int16_t attended = eaad_belief_mix(label, row + r->n_channels, r->n_talkers);
    eaad_learner_add(&r->learner, row, &attended, 1);
}

static void review(void *state) {
    reconstruction *r = state;
    eaad_learner_label(&r->learner, 0);
    eaad_learner_forget(&r->learner, memory_keep_q30(r->learner.sums.n_samples, r->rate_hz));
    start_solving(r);
}

static void learned(const void *state, eaad_model *model, int64_t *statistics) {
    const reconstruction *r = state;
    if (!r->adapts) return;
    eaad_learner_statistics(&r->learner, statistics);
    model->statistics = statistics;
    model->weights = r->has_weights ? r->weights : NULL;
}

const decoder eaad_reconstruction_decoder = {.hears = true,
                                             .measure = measure,
                                             .accepts = accepts,
                                             .lay_out = lay_out,
                                             .step = step,
                                             .health_changed = start_solving,
                                             .score = score,
                                             .learn = learn,
                                             .review = review,
                                             .learned = learned};
