/* The whitened decoder: pairs of filters on the EEG and on a talker's sound, from the whitener. A
 * talker's score is one correlation over all the pairs' outputs. */
#include "correlation.h"
#include "decoder.h"
#include "whitener.h"

enum {
    RESPONSE_SHIFT = 2, /* so that the longest window of all the pairs fits a `correlation` */
    SOUND_SHIFT = 6,
    PADDED_TAPS = 32 /* with zeros, so that a sound's dot product is whole vectors */
};
_Static_assert((int)SOUND_TAPS <= PADDED_TAPS, "the padding is after the taps");

typedef struct {
    const eeg_kernels *kernels;
    const uint8_t *channel_health;
    size_t n_channels, n_talkers, n_lags;
    int16_t *weights;
    bool has_weights;
    int16_t *eeg; /* the last n_lags rows, oldest first */
    onsets onsets[EAAD_MAX_TALKERS];
    int16_t sounds[EAAD_MAX_TALKERS][PADDED_TAPS];
    correlation window;

    bool solves, adapts;
    uint32_t rate_hz;
    size_t solver_steps; /* per sample */
    eaad_whitener whitener;
} whitened;

static bool measure(const eaad_branch *b, size_t n_channels, eaad_model_lengths *lengths) {
    lengths->weights = whitener_weights_length(b->n_lags, n_channels);
    lengths->statistics = eaad_whitener_statistics_length(b->n_lags, n_channels);
    return b->front_end.n_bands == 1 && b->n_lags >= 1 && b->reference == EAAD_REFERENCE_RECORDED;
}

static bool accepts(const eaad_model *m) {
    size_t n_lags = m->branch.n_lags, length = n_lags * m->n_channels;
    return (!m->weights ||
            (eaad_weights_fit(m->weights, N_PAIRS, length) &&
             eaad_weights_fit(m->weights + N_PAIRS * length, N_PAIRS, SOUND_TAPS))) &&
           (!m->statistics ||
            eaad_whitener_statistics_possible(m->statistics, n_lags, m->n_channels));
}

static void *lay_out(arena *a, const eaad_engine_config *config, const uint8_t *channel_health) {
    const eaad_model *model = config->model;
    whitened w = {.kernels = eaad_eeg_kernels(config->isa),
                  .channel_health = channel_health,
                  .n_channels = model->n_channels,
                  .n_talkers = config->steering.n_talkers,
                  .n_lags = model->branch.n_lags,
                  .has_weights = model->weights != NULL,
                  .solves = config->adapt || model->statistics,
                  .adapts = config->adapt,
                  .rate_hz = model->branch.front_end.rate_hz};
    size_t n_weights = whitener_weights_length(w.n_lags, w.n_channels);
    w.weights = arena_take(a, (n_weights + PADDED_TAPS - SOUND_TAPS) * sizeof *w.weights);
    if (w.weights && model->weights)
        memcpy(w.weights, model->weights, n_weights * sizeof *w.weights);
    w.eeg = arena_take(a, w.n_lags * w.n_channels * sizeof *w.eeg);
    if (w.solves) {
        eaad_whitener_config whitener = {.n_channels = model->n_channels,
                                         .n_lags = model->branch.n_lags,
                                         .n_talkers = config->steering.n_talkers,
                                         .isa = config->isa};
        w.whitener = eaad_whitener_lay_out(a, &whitener);
        w.solver_steps = eaad_whitener_steps_per_sample(&w.whitener, w.rate_hz);
        if (a->base && model->statistics) eaad_whitener_restore(&w.whitener, model->statistics);
    }
    return arena_copy(a, &w, sizeof w);
}

static void correlate(whitened *w) {
    size_t length = w->n_lags * w->n_channels;
    const int16_t *sound_filters = w->weights + N_PAIRS * length;
    int32_t responses[N_PAIRS], sounds[EAAD_MAX_TALKERS][N_PAIRS];
    w->kernels->dots(responses, w->weights, length, N_PAIRS, w->eeg, length);
    for (size_t k = 0; k < w->n_talkers; k++)
        w->kernels->dots(sounds[k], sound_filters, SOUND_TAPS, N_PAIRS, w->sounds[k], PADDED_TAPS);
    for (size_t pair = 0; pair < N_PAIRS; pair++) {
        int16_t expected[EAAD_MAX_TALKERS];
        for (size_t k = 0; k < w->n_talkers; k++)
            expected[k] =
                (int16_t)saturate(round_shift(sounds[k][pair], SOUND_SHIFT), EAAD_MAX_CONDITIONED);
        correlation_add(&w->window, round_shift(responses[pair], RESPONSE_SHIFT), expected,
                        w->n_talkers);
    }
}

static void step(void *state, const int16_t *row, bool usable) {
    whitened *w = state;
    slide(w->eeg, w->n_lags, row, w->n_channels);
    for (size_t k = 0; k < w->n_talkers; k++) {
        int16_t features[N_SOUND_FEATURES];
        onsets_step(&w->onsets[k], row[w->n_channels + k], features);
        slide(w->sounds[k], SOUND_LAGS, features, N_SOUND_FEATURES);
    }
    if (usable) correlate(w);
    if (w->solves)
        w->has_weights |=
            eaad_whitener_continue(&w->whitener, w->solver_steps, w->weights) == SOLVER_DONE;
}

static void start_solving(void *state) {
    whitened *w = state;
    if (w->solves) eaad_whitener_start_solving(&w->whitener, w->channel_health);
}

static bool score(void *state, int32_t *scores_q16) {
    whitened *w = state;
    for (size_t k = 0; k < w->n_talkers; k++) scores_q16[k] = eaad_correlation_q16(&w->window, k);
    w->window = (correlation){0};
    return true;
}

static void learn(void *state, const int16_t *row, const belief *label) {
    whitened *w = state;
    if (row)
        eaad_whitener_learn(&w->whitener, row, label);
    else
        eaad_whitener_gap(&w->whitener);
}

static void review(void *state) {
    whitened *w = state;
    int32_t keep_q30 = memory_keep_q30(w->whitener.learner.sums.n_samples, w->rate_hz);
    eaad_whitener_forget(&w->whitener, keep_q30);
    start_solving(w);
}

static void learned(const void *state, eaad_model *model, int64_t *statistics) {
    const whitened *w = state;
    if (!w->adapts) return;
    eaad_whitener_statistics(&w->whitener, statistics);
    model->statistics = statistics;
    model->weights = w->has_weights ? w->weights : NULL;
}

const decoder eaad_whitened_decoder = {.hears = true,
                                       .measure = measure,
                                       .accepts = accepts,
                                       .lay_out = lay_out,
                                       .step = step,
                                       .health_changed = start_solving,
                                       .score = score,
                                       .learn = learn,
                                       .review = review,
                                       .learned = learned};
