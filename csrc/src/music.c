/* The attended instrument (Cantisani, Essid and Richard, 2019): each instrument has a backward
 * filter for each feature of its sound, and scores the mean of their correlations. */
#include "correlation.h"
#include "decoder.h"
#include "filter_set.h"
#include "learner.h"

enum { NAME_WORDS = EAAD_INSTRUMENT_NAME_BYTES / sizeof(int32_t), SOLVING_PACE = 4 };

typedef struct {
    size_t n_channels, n_talkers, n_features, n_lags;
    filter_set filters;       /* [n_talkers][n_features] */
    correlation *windows;     /* one for each filter */
    int16_t *eeg, *envelopes; /* the last n_lags rows, oldest first */
} music;

uint32_t eaad_branch_features(const eaad_branch *branch) {
    return branch->kind == EAAD_MUSIC ? branch->n_filters : 1;
}

const char *eaad_model_instrument(const eaad_model *model, uint32_t index) {
    if (model->branch.kind != EAAD_MUSIC || index >= model->branch.n_classes) return NULL;
    return (const char *)(model->classifier + index * NAME_WORDS);
}

static bool measure(const eaad_branch *b, size_t n_channels, eaad_model_lengths *lengths) {
    size_t of_filters = b->n_filters * b->n_lags * n_channels;
    lengths->weights = b->n_classes * (of_filters + EAAD_INSTRUMENT_ATOMS * EAAD_ATOM_BANDS);
    lengths->classifier = b->n_classes * (NAME_WORDS + of_filters);
    lengths->statistics = eaad_statistics_length(b->n_lags, n_channels);
    return b->front_end.n_bands == 1 && b->n_lags >= 1 && b->n_filters >= 1 &&
           b->n_filters <= EAAD_MAX_FEATURES && b->n_classes >= 1 &&
           b->n_classes <= EAAD_MAX_INSTRUMENTS;
}

static bool accepts(const eaad_model *m) {
    const eaad_branch *b = &m->branch;
    if (!m->weights || !m->classifier || !m->statistics) return false;
    for (uint32_t i = 0; i < b->n_classes; i++)
        if (eaad_model_instrument(m, i)[EAAD_INSTRUMENT_NAME_BYTES - 1] != '\0') return false;
    return eaad_weights_fit(m->weights, b->n_classes * b->n_filters, b->n_lags * m->n_channels) &&
           eaad_statistics_possible(m->statistics, b->n_lags, m->n_channels);
}

static void *lay_out(arena *a, const eaad_engine_config *config, const uint8_t *channel_health) {
    const eaad_model *model = config->model;
    music m = {.n_channels = model->n_channels,
               .n_talkers = config->steering.n_talkers,
               .n_features = model->branch.n_filters,
               .n_lags = model->branch.n_lags};
    size_t n_filters = m.n_talkers * m.n_features;
    m.filters = eaad_filter_set_lay_out(a, config, channel_health, n_filters, SOLVING_PACE);
    const int32_t *crosses = model->classifier + model->branch.n_classes * NAME_WORDS;
    for (size_t k = 0; k < m.n_talkers; k++) {
        size_t at = config->steering.directions[k] * m.n_features * m.filters.length;
        eaad_filter_set_load(&m.filters, k * m.n_features, m.n_features, model->weights + at,
                             crosses + at);
    }
    m.windows = arena_take(a, n_filters * sizeof *m.windows);
    m.eeg = arena_take(a, m.filters.length * sizeof *m.eeg);
    m.envelopes = arena_take(a, m.n_lags * n_filters * sizeof *m.envelopes);
    return arena_copy(a, &m, sizeof m);
}

static void health_changed(void *state) {
    eaad_filter_set_solve_from(&((music *)state)->filters, 0);
}

static void correlate(music *m) {
    int32_t estimates[EAAD_MAX_TALKERS * EAAD_MAX_FEATURES];
    eaad_filter_set_apply(&m->filters, estimates, m->eeg);
    for (size_t i = 0; i < m->filters.n_filters; i++)
        correlation_add(&m->windows[i], estimates[i], m->envelopes + i, 1);
}

static void step(void *state, const int16_t *row, bool usable) {
    music *m = state;
    slide(m->eeg, m->n_lags, row, m->n_channels);
    slide(m->envelopes, m->n_lags, row + m->n_channels, m->filters.n_filters);
    if (usable) correlate(m);
    eaad_filter_set_step(&m->filters);
}

/* A feature that is constant in this window, or was in the solos, has no say. */
static bool score(void *state, int32_t *scores_q16) {
    music *m = state;
    correlation *window = m->windows;
    for (size_t k = 0; k < m->n_talkers; k++) {
        int32_t total_q16 = 0, n_scored = 0;
        for (size_t f = 0; f < m->n_features; f++, window++) {
            int32_t feature_q16 = eaad_correlation_q16(window, 0);
            *window = (correlation){0};
            if (feature_q16 == EAAD_NO_SCORE) continue;
            total_q16 += feature_q16;
            n_scored++;
        }
        scores_q16[k] = n_scored ? total_q16 / n_scored : EAAD_NO_SCORE;
    }
    return true;
}

const decoder eaad_music_decoder = {.hears = true,
                                    .measure = measure,
                                    .accepts = accepts,
                                    .lay_out = lay_out,
                                    .step = step,
                                    .health_changed = health_changed,
                                    .score = score};
