/* Solves the block-Toeplitz normal equations for a decoder, in steps that a caller can spread out.
 */
#ifndef EAAD_SOLVER_H
#define EAAD_SOLVER_H

#include "arena.h"
#include "eeg/kernels.h"

/* Averaging costs a channel's worth of signal, which fewer electrodes cannot spare. */
enum { MIN_AVERAGED_CHANNELS = 4 };

/* Lagged sums, with each row of channels padded to `width`. */
typedef struct {
    size_t n_channels, n_lags, width;
    int64_t n_samples;
    int64_t *cross;      /* [n_lags][width] */
    int64_t *covariance; /* [n_lags][width][width] */
} lagged_sums;

typedef enum { SOLVER_IDLE, SOLVER_BUSY, SOLVER_DONE, SOLVER_FAILED } solver_state;

typedef struct {
    const eeg_kernels *kernels;
    size_t n_all_channels, n_lags;
    bool wants_average;
    /* This solve's channels. */
    size_t n_channels;
    uint8_t channels[EAAD_MAX_CHANNELS];
    bool average_reference;
    solver_state state;
    size_t n_factored, n_forward, n_backward; /* rows that each phase has done */
    int32_t ridge_q30;
    /* The matrix's first block row, [n_channels][strip_stride]. Every other row is a part of one of
     * these, so the matrix itself is never built. */
    int32_t *strip;
    size_t strip_stride;
    int64_t *row_means, *column_means, *gathered, *vector;
    int32_t *right_side, *solution;
    cholesky factor;
} solver;

solver eaad_solver_lay_out(arena *a, const eaad_learner_config *config);
/* Takes a snapshot of `sums`, which are then free to change. Only channels whose
 * `health` is good get a weight; NULL means all. */
void eaad_solver_start(solver *s, const lagged_sums *sums, const uint8_t *health);
/* Enough to finish within a quarter of a second. */
size_t eaad_solver_steps_per_sample(const solver *s, uint32_t rate_hz);
/* Works on for up to `n_steps`. Writes `weights`, and returns SOLVER_DONE, once for each start. */
solver_state eaad_solver_continue(solver *s, size_t n_steps, int16_t *weights);

#endif
