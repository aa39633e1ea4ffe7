/* The attended instrument (Cantisani, Essid and Richard, 2019): each instrument has a backward
 * filter for each feature of its sound, and scores the mean of their correlations. */
#include "correlation.h"
#include "decoder.h"
#include "learner.h"

enum {
    NAME_WORDS = EAAD_INSTRUMENT_NAME_BYTES / sizeof(int32_t),
    SOLVES_AT_ONCE = 4 /* in the time that other decoders take for their one */
};

/* One feature of one talker. */
typedef struct {
    int16_t *filter;      /* [n_lags][n_channels] */
    const int32_t *cross; /* what it is solved from when an electrode fails */
    correlation window;
} output;

typedef struct {
    const eeg_kernels *kernels;
    const uint8_t *channel_health;
    size_t n_channels, n_talkers, n_features, n_lags;
    output *outputs;          /* [n_talkers][n_features] */
    int16_t *eeg, *envelopes; /* the last n_lags rows, oldest first */
    lagged_sums sums;
    solver solver;
    size_t solver_steps, solving; /* which output's filter is being solved, or was last */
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

static output *lay_out_outputs(arena *a, const eaad_engine_config *config) {
    const eaad_model *model = config->model;
    size_t n_features = model->branch.n_filters, length = model->branch.n_lags * model->n_channels;
    size_t n_outputs = config->steering.n_talkers * n_features;
    const int32_t *crosses = model->classifier + model->branch.n_classes * NAME_WORDS;
    output *outputs = arena_take(a, n_outputs * sizeof *outputs);
    for (size_t i = 0; i < n_outputs; i++) {
        size_t instrument = config->steering.directions[i / n_features];
        size_t first = (instrument * n_features + i % n_features) * length;
        int16_t *filter = arena_copy(a, model->weights + first, length * sizeof *filter);
        const int32_t *cross = arena_copy(a, crosses + first, length * sizeof *cross);
        if (outputs) outputs[i] = (output){.filter = filter, .cross = cross};
    }
    return outputs;
}

static void *lay_out(arena *a, const eaad_engine_config *config, const uint8_t *channel_health) {
    const eaad_model *model = config->model;
    size_t n_lags = model->branch.n_lags, n = model->n_channels, length = n_lags * n;
    eaad_learner_config shape = {.n_channels = model->n_channels,
                                 .n_lags = model->branch.n_lags,
                                 .reference = (eaad_reference)model->branch.reference,
                                 .isa = config->isa};
    music m = {.kernels = eaad_eeg_kernels(config->isa),
               .channel_health = channel_health,
               .n_channels = n,
               .n_talkers = config->steering.n_talkers,
               .n_features = model->branch.n_filters,
               .n_lags = n_lags,
               .sums = {n, n_lags, n, model->statistics[0], NULL, NULL},
               .solver = eaad_solver_lay_out(a, &shape)};
    m.solver_steps =
        SOLVES_AT_ONCE * eaad_solver_steps_per_sample(&m.solver, model->branch.front_end.rate_hz);
    m.solving = m.n_talkers * m.n_features - 1;
    m.outputs = lay_out_outputs(a, config);
    m.eeg = arena_take(a, length * sizeof *m.eeg);
    m.envelopes = arena_take(a, n_lags * m.n_talkers * m.n_features * sizeof *m.envelopes);
    m.sums.cross = arena_take(a, length * sizeof(int64_t));
    m.sums.covariance = arena_copy(a, model->statistics + 1 + length, length * n * sizeof(int64_t));
    return arena_copy(a, &m, sizeof m);
}

static void start_solving(music *m, size_t index) {
    for (size_t i = 0; i < m->n_lags * m->n_channels; i++)
        m->sums.cross[i] = m->outputs[index].cross[i];
    eaad_solver_start(&m->solver, &m->sums, m->channel_health);
    m->solving = index;
}

static void health_changed(void *state) { start_solving(state, 0); }

static void step(void *state, const int16_t *row, bool usable) {
    music *m = state;
    size_t n_outputs = m->n_talkers * m->n_features;
    slide(m->eeg, m->n_lags, row, m->n_channels);
    slide(m->envelopes, m->n_lags, row + m->n_channels, n_outputs);
    for (size_t i = 0; i < n_outputs && usable; i++) {
        int32_t response = m->kernels->dot(m->outputs[i].filter, m->eeg, m->n_lags * m->n_channels);
        correlation_add(&m->outputs[i].window, response, m->envelopes + i, 1);
    }
    int16_t *filter = m->outputs[m->solving].filter;
    if (eaad_solver_continue(&m->solver, m->solver_steps, filter) != SOLVER_BUSY &&
        m->solving + 1 < n_outputs)
        start_solving(m, m->solving + 1);
}

/* A feature that is constant in this window, or was in the solos, has no say. */
static bool score(void *state, int32_t *scores_q16) {
    music *m = state;
    output *o = m->outputs;
    for (size_t k = 0; k < m->n_talkers; k++) {
        int32_t total_q16 = 0, n_scored = 0;
        for (size_t f = 0; f < m->n_features; f++, o++) {
            int32_t feature_q16 = correlation_q16(&o->window, 0);
            o->window = (correlation){0};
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
