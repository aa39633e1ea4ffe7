/* Takes rows at any EEG rate down to the working rate, through one minimum-phase low-pass: flat to
 * a third of the working rate, and 70 dB down from two thirds of it, which is where mains lies. */
#ifndef EAAD_RESAMPLER_H
#define EAAD_RESAMPLER_H

#include "arena.h"
#include "eeg/kernels.h"

typedef struct {
    uint32_t fs_mhz, rate_mhz;
    uint32_t phase; /* gains rate_mhz at each input; an output is due at fs_mhz */
    size_t width, n_taps;
    size_t n_rows, capacity; /* of `history`, which slides back when it is full */
    int32_t *history;        /* [capacity][width] */
    /* The outputs' phases go round a cycle. If that is short, each keeps its weights in a set. */
    size_t n_sets, set;
    uint32_t *set_phases;
    int32_t *weights_q30; /* [n_sets][n_taps], oldest first */
} resampler;

resampler eaad_resampler_lay_out(arena *a, uint32_t fs_mhz, uint32_t rate_hz, size_t width);
/* Room for the next row, still to be filled. The row before it is the last one given. */
int32_t *eaad_resampler_next_row(resampler *r);
/* Call once for each row. If an output is due, writes it, with GUARD_BITS, to out[width] and says
 * so. */
bool eaad_resampler_step(resampler *r, const eeg_kernels *kernels, int32_t *out);
/* Forgets the past of `n` columns. */
void eaad_resampler_clear(resampler *r, size_t first, size_t n);

#endif
