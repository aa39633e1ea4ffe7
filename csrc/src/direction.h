/* The engine's direction branch: CSP log-energy features and a linear discriminant. */
#ifndef EAAD_DIRECTION_H
#define EAAD_DIRECTION_H

#include "filter_repair.h"

typedef struct {
    const eeg_kernels *kernels;
    size_t n_bands, n_filters, n_channels;
    const int16_t *weights;
} spatial_filters;

typedef struct {
    spatial_filters filters;
    filter_repair repair;
    size_t n_classes;
    const int32_t *classifier;
    int64_t *energies;
    int64_t n_samples;
} direction;

static inline size_t classifier_length(const eaad_branch *branch) {
    size_t n_features = branch->front_end.n_bands * branch->n_filters;
    return 2 * n_features + branch->n_classes * (n_features + 1);
}

direction eaad_direction_lay_out(arena *a, const eaad_engine_config *config,
                                 const uint8_t *channel_health);
void eaad_direction_step(direction *d, const int16_t *row, bool usable);
/* Scores the window, and starts the next. False if it is unlike anything seen in training: the
 * discriminant would still answer, and confidently. */
bool eaad_direction_score(direction *d, int32_t *scores_q16, int32_t *p_q16);

#endif
