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
/* Starts on other cross sums, [n_lags][width], and keeps the factor, which must not have failed. */
void eaad_solver_aim(solver *s, const int64_t *crosses, size_t width);
/* How many of so many steps each sample must take, to finish within a quarter of a second. */
static inline size_t steps_per_sample(size_t n_steps, uint32_t rate_hz) {
    return 4 * n_steps / rate_hz + 1;
}
size_t eaad_solver_steps_per_sample(const solver *s, uint32_t rate_hz);
/* Works on for up to `n_steps`. Writes `weights`, and returns SOLVER_DONE, once for each start. */
solver_state eaad_solver_continue(solver *s, size_t n_steps, int16_t *weights);

/* The parts of a solve, for those who need other things of the factor U. The cross sums are not
 * read. Call `eaad_solver_factor` until it is false, and then see that the state is not failed. */
void eaad_solver_start_factoring(solver *s, const lagged_sums *sums, const uint8_t *health);
bool eaad_solver_factor(solver *s);
/* From `vector` to `solution`, both [n_lags][n_channels], by U' or by U. The result's scale is set
 * by `peak`, which no entry of `vector` exceeds. */
void eaad_solver_whiten(solver *s, int64_t peak);
void eaad_solver_unwhiten(solver *s, int64_t peak);
/* The solution as [n_lags][n_all_channels], with 0 for the channels left out. */
void eaad_solver_scatter(const solver *s, int32_t *filter);

/* Scales filters[n_filters][length] alike, to the largest weights that the dot product allows.
 * False, and no change, if they are all 0. */
bool eaad_weights_from(int16_t *weights, const int32_t *filters, size_t n_filters, size_t length);

#endif
