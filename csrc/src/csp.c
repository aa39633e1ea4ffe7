/* The attended direction from CSP log-energy features and a linear discriminant. */
#include "decoder.h"
#include "filter_repair.h"
#include "fixed.h"
#include "learner.h"

enum {
    MAX_WINDOW_SAMPLES = 1 << 16,
    MAX_STANDARD_Q16 = 16 * ONE_Q16,
    FAMILIAR_SPREADS = 3, /* as an RMS over the features */
    MEAN_MEMORY_S = 600   /* attention that stays on one side fades from the scores as slowly */
};

typedef struct {
    const eeg_kernels *kernels;
    size_t n_bands, n_filters, n_channels;
    const int16_t *weights;
} spatial_filters;

typedef struct {
    spatial_filters filters;
    filter_repair repair;
    size_t n_classes;
    int32_t *classifier;
    int64_t *running_means_q32; /* NULL unless it adapts */
    int64_t memory_samples;
    int64_t *energies;
    int64_t n_samples;
} csp;

static int64_t filter_energy(const spatial_filters *f, size_t feature, const int16_t *eeg,
                             size_t n_samples) {
    const int16_t *band = eeg + feature / f->n_filters * f->n_channels;
    return f->kernels->energy(f->weights + feature * f->n_channels, band, f->n_channels,
                              f->n_bands * f->n_channels, n_samples);
}

static int32_t log_mean_q16(int64_t energy, int64_t n_samples) {
    return eaad_log2_q16((uint64_t)(energy / n_samples + 1));
}

eaad_status eaad_csp_features(const int16_t *weights, size_t n_bands, size_t n_filters,
                              size_t n_channels, const int16_t *eeg, size_t n_samples, eaad_isa isa,
                              int32_t *features_q16) {
    spatial_filters filters = {eaad_eeg_kernels(isa), n_bands, n_filters, n_channels, weights};
    if (!filters.kernels) return EAAD_E_ISA;
    if (n_samples < 1 || n_samples > MAX_WINDOW_SAMPLES) return EAAD_E_ARG;
    for (size_t i = 0; i < n_bands * n_filters; i++)
        features_q16[i] =
            log_mean_q16(filter_energy(&filters, i, eeg, n_samples), (int64_t)n_samples);
    return EAAD_OK;
}

static bool measure(const eaad_branch *b, size_t n_channels, eaad_model_lengths *lengths) {
    size_t n_features = b->front_end.n_bands * b->n_filters;
    lengths->weights = n_features * n_channels;
    lengths->classifier = 2 * n_features + b->n_classes * (n_features + 1);
    lengths->statistics = b->front_end.n_bands * n_channels * n_channels;
    return b->n_filters >= 1;
}

static bool accepts(const eaad_model *m) {
    size_t n_bands = m->branch.front_end.n_bands, n = m->n_channels;
    return m->weights && m->classifier &&
           eaad_weights_fit(m->weights, n_bands * m->branch.n_filters, n) &&
           (!m->statistics || eaad_sums_possible(m->statistics, n_bands * n * n));
}

static void *lay_out(arena *a, const eaad_engine_config *config, const uint8_t *channel_health) {
    const eaad_model *model = config->model;
    eaad_model_lengths lengths;
    measure(&model->branch, model->n_channels, &lengths);
    csp c = {.filters = {.kernels = eaad_eeg_kernels(config->isa),
                         .n_bands = model->branch.front_end.n_bands,
                         .n_filters = model->branch.n_filters,
                         .n_channels = model->n_channels},
             .repair = eaad_filter_repair_lay_out(a, config, channel_health),
             .n_classes = model->branch.n_classes,
             .memory_samples = (int64_t)MEAN_MEMORY_S * model->branch.front_end.rate_hz};
    c.filters.weights = c.repair.weights;
    c.classifier = arena_copy(a, model->classifier, lengths.classifier * sizeof *c.classifier);
    c.energies = arena_take(a, c.repair.n_features * sizeof *c.energies);
    if (config->adapt)
        c.running_means_q32 = arena_take(a, c.repair.n_features * sizeof *c.running_means_q32);
    for (size_t i = 0; i < c.repair.n_features && c.running_means_q32; i++)
        c.running_means_q32[i] = scale_pow2(model->classifier[i], 16);
    return arena_copy(a, &c, sizeof c);
}

static void step(void *state, const int16_t *row, bool usable) {
    csp *c = state;
    eaad_filter_repair_continue(&c->repair);
    if (!usable) return;
    for (size_t i = 0; i < c->repair.n_features; i++)
        c->energies[i] += filter_energy(&c->filters, i, row, 1);
    c->n_samples++;
}

static void health_changed(void *state) { eaad_filter_repair_start(&((csp *)state)->repair); }

static int64_t feature_q16(const csp *c, size_t i) {
    return log_mean_q16(c->energies[i], max64(c->n_samples, 1));
}

/* The unsupervised bias update: the boundary moves with the mean of this listener's features. */
static void follow_means(csp *c) {
    int32_t share_q30 =
        (int32_t)(min64(c->n_samples, c->memory_samples) * ONE_Q30 / c->memory_samples);
    for (size_t i = 0; i < c->repair.n_features; i++) {
        int64_t *mean_q32 = &c->running_means_q32[i];
        *mean_q32 += scale_q30(scale_pow2(feature_q16(c, i), 16) - *mean_q32, share_q30);
        c->classifier[i] = (int32_t)round_shift(*mean_q32, 16);
    }
}

/* On a window unlike anything seen in training the discriminant still answers, and confidently. */
static bool score(void *state, int32_t *scores_q16) {
    csp *c = state;
    size_t n = c->repair.n_features;
    const int32_t *means = c->classifier, *inverse_spreads = means + n, *classes = means + 2 * n;
    int64_t sums_q32[EAAD_MAX_DIRECTIONS] = {0}, distance_q32 = 0;
    for (size_t i = 0; i < n; i++) {
        int64_t standard_q16 = saturate(
            round_shift((feature_q16(c, i) - means[i]) * inverse_spreads[i], 16), MAX_STANDARD_Q16);
        distance_q32 += standard_q16 * standard_q16;
        for (size_t k = 0; k < c->n_classes; k++)
            sums_q32[k] += classes[k * (n + 1) + i] * standard_q16;
    }
    for (size_t k = 0; k < c->n_classes; k++)
        scores_q16[k] =
            saturate(round_shift(sums_q32[k], 16) + classes[k * (n + 1) + n], INT32_MAX);
    bool familiar = distance_q32 >> 32 < (int64_t)n * FAMILIAR_SPREADS * FAMILIAR_SPREADS;
    if (familiar && c->running_means_q32) follow_means(c);
    memset(c->energies, 0, n * sizeof *c->energies);
    c->n_samples = 0;
    return familiar;
}

static void learned(const void *state, eaad_model *model, int64_t *statistics) {
    const csp *c = state;
    (void)statistics;
    if (c->running_means_q32) model->classifier = c->classifier;
}

const decoder eaad_csp_decoder = {.measure = measure,
                                  .accepts = accepts,
                                  .lay_out = lay_out,
                                  .step = step,
                                  .health_changed = health_changed,
                                  .score = score,
                                  .learned = learned};
