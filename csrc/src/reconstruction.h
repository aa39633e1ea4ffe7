/* The engine's envelope branch: a backward model, fixed or teaching itself. */
#ifndef EAAD_RECONSTRUCTION_H
#define EAAD_RECONSTRUCTION_H

#include "correlation.h"
#include "learner.h"

typedef struct {
    const eeg_kernels *kernels;
    size_t n_channels, n_talkers, n_lags;
    int16_t *weights;
    bool has_weights;
    int16_t *eeg, *envelopes; /* the last n_lags rows, oldest first */
    correlation window;

    bool solves, adapts, in_gap;
    const uint8_t *health; /* the conditioner's */
    int64_t segment_samples;
    size_t solver_steps; /* per sample */
    correlation segment;
    eaad_learner learner;
} reconstruction;

reconstruction eaad_reconstruction_lay_out(arena *a, const eaad_engine_config *config,
                                           const uint8_t *channel_health);
/* Call when `health` has changed. */
void eaad_reconstruction_resolve(reconstruction *r);
/* Takes one conditioned row, EEG then envelopes. */
void eaad_reconstruction_step(reconstruction *r, const int16_t *row, bool usable);
/* Scores the window, and starts the next. */
void eaad_reconstruction_score(reconstruction *r, int32_t *scores_q16);

#endif
