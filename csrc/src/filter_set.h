/* Backward filters that share the EEG's covariance, each with cross sums of its own. When an
 * electrode fails or recovers, they are solved afresh in turn, a few steps for each sample. */
#ifndef EAAD_FILTER_SET_H
#define EAAD_FILTER_SET_H

#include "solver.h"

typedef struct {
    const uint8_t *channel_health;
    size_t n_filters, length; /* a filter is [n_lags][n_channels] */
    int16_t *weights;
    int32_t *crosses; /* in any scale */
    lagged_sums sums;
    solver solver;
    size_t solver_steps, solving; /* which filter is being solved, or was last */
} filter_set;

/* `pace` filters are solved in the time that a lone one would be. Load each before use. */
filter_set eaad_filter_set_lay_out(arena *a, const eaad_engine_config *config,
                                   const uint8_t *channel_health, size_t n_filters, size_t pace);
/* Copies in `n` filters, from `first` on. It does nothing while the arena is only measuring. */
void eaad_filter_set_load(filter_set *s, size_t first, size_t n, const int16_t *weights,
                          const int32_t *crosses);
/* An output for each filter. */
void eaad_filter_set_apply(const filter_set *s, int32_t *outputs, const int16_t *eeg);
/* Starts on the filter `first`; those after it follow. */
void eaad_filter_set_solve_from(filter_set *s, size_t first);
void eaad_filter_set_step(filter_set *s);

#endif
