#include "direction.h"

#include "fixed.h"

enum {
    MAX_WINDOW_SAMPLES = 1 << 16,
    MAX_STANDARD_Q16 = 16 * ONE_Q16,
    FAMILIAR_SPREADS = 3, /* as an RMS over the features */
    MAX_SCORE_Q16 = 1000 * ONE_Q16,
    LOG2_E_Q14 = 23637
};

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

direction eaad_direction_lay_out(arena *a, const eaad_engine_config *config,
                                 const uint8_t *channel_health) {
    const eaad_model *model = config->model;
    direction d = {.filters = {.kernels = eaad_eeg_kernels(config->isa),
                               .n_bands = model->branch.front_end.n_bands,
                               .n_filters = model->branch.n_filters,
                               .n_channels = model->n_channels},
                   .n_classes = model->branch.n_classes};
    size_t n_features = d.filters.n_bands * d.filters.n_filters;
    d.repair = eaad_filter_repair_lay_out(a, config, channel_health);
    d.filters.weights = d.repair.weights;
    d.classifier =
        arena_copy(a, model->classifier, classifier_length(&model->branch) * sizeof *d.classifier);
    d.energies = arena_take(a, n_features * sizeof *d.energies);
    return d;
}

void eaad_direction_step(direction *d, const int16_t *row, bool usable) {
    eaad_filter_repair_continue(&d->repair);
    if (!usable) return;
    for (size_t i = 0; i < d->filters.n_bands * d->filters.n_filters; i++)
        d->energies[i] += filter_energy(&d->filters, i, row, 1);
    d->n_samples++;
}

static void softmax(const int32_t *scores_q16, size_t n, int32_t *p_q16) {
    int64_t best_q16 = INT32_MIN, total_q30 = 0, shares_q30[EAAD_MAX_TALKERS];
    for (size_t k = 0; k < n; k++) best_q16 = max64(best_q16, scores_q16[k]);
    for (size_t k = 0; k < n; k++) {
        shares_q30[k] = eaad_exp2_q30((scores_q16[k] - best_q16) * LOG2_E_Q14);
        total_q30 += shares_q30[k];
    }
    for (size_t k = 0; k < n; k++) p_q16[k] = (int32_t)eaad_ratio(shares_q30[k], total_q30, 16);
}

bool eaad_direction_score(direction *d, int32_t *scores_q16, int32_t *p_q16) {
    size_t n = d->filters.n_bands * d->filters.n_filters;
    const int32_t *means = d->classifier, *inverse_spreads = means + n, *classes = means + 2 * n;
    int64_t sums_q32[EAAD_MAX_TALKERS] = {0}, distance_q32 = 0, mean_q32 = 0;
    for (size_t i = 0; i < n; i++) {
        int64_t feature_q16 = log_mean_q16(d->energies[i], max64(d->n_samples, 1));
        int64_t standard_q16 = saturate(
            round_shift((feature_q16 - means[i]) * inverse_spreads[i], 16), MAX_STANDARD_Q16);
        distance_q32 += standard_q16 * standard_q16;
        for (size_t k = 0; k < d->n_classes; k++)
            sums_q32[k] += classes[k * (n + 1) + i] * standard_q16;
        d->energies[i] = 0;
    }
    d->n_samples = 0;

    for (size_t k = 0; k < d->n_classes; k++) {
        sums_q32[k] += (int64_t)classes[k * (n + 1) + n] * ONE_Q16;
        mean_q32 += sums_q32[k] / (int64_t)d->n_classes;
    }
    for (size_t k = 0; k < d->n_classes; k++)
        scores_q16[k] = saturate(round_shift(sums_q32[k] - mean_q32, 16), MAX_SCORE_Q16);
    softmax(scores_q16, d->n_classes, p_q16);
    return distance_q32 >> 32 < (int64_t)n * FAMILIAR_SPREADS * FAMILIAR_SPREADS;
}
