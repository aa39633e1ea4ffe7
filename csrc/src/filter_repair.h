/* Spatial filters that do without bad channels. Each becomes the least-squares estimate of its own
 * output from the good ones, scaled to the same power, so that the classifier still fits. */
#ifndef EAAD_FILTER_REPAIR_H
#define EAAD_FILTER_REPAIR_H

#include "solver.h"

typedef struct {
    size_t n_channels, n_filters, n_features;
    size_t n_done;                 /* features repaired since the last start */
    const uint8_t *channel_health; /* the conditioner's */
    const int16_t *trained;        /* [n_features][n_channels] */
    int16_t *weights;              /* the same, for today's channels */
    int64_t *covariances; /* [n_bands][n_channels][n_channels]; NULL if the model has none */
    int64_t *cross;
    solver solver;
} filter_repair;

filter_repair eaad_filter_repair_lay_out(arena *a, const eaad_engine_config *config,
                                         const uint8_t *channel_health);
/* Call when the channels' health has changed, and then continue at every sample. */
void eaad_filter_repair_start(filter_repair *r);
void eaad_filter_repair_continue(filter_repair *r);

#endif
