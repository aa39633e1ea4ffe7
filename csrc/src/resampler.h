/* Takes rows at any EEG rate down to the working rate, through one minimum-phase low-pass: flat to
 * a third of the working rate, and 70 dB down from two thirds of it, which is where mains lies.
 *
 * A high rate is first halved, by additions alone, until it is under 7.5 times the working rate.
 * That adds up to two thirds of an output's delay, and takes up to 0.7 dB off the top of the flat
 * part. */
#ifndef EAAD_RESAMPLER_H
#define EAAD_RESAMPLER_H

#include "arena.h"
#include "eeg/kernels.h"

enum { MAX_HALVINGS = 6 }; /* from the highest rate to the lowest */

typedef struct {
    uint32_t fs_mhz, rate_mhz;
    uint32_t phase; /* gains rate_mhz at each input; an output is due at fs_mhz */
    size_t n_until_output;

    /* A ring for the input and one for each halving, which all span the same time. Before each
     * stand the last HALVING_MEMORY rows of its previous lap. */
    size_t width, n_halvings, capacity;
    int32_t *rings[1 + MAX_HALVINGS];
    size_t n_rows, n_passed; /* of the input in this lap: given, and passed down the rings */
    int16_t *halves;         /* the last ring, split */

    /* The outputs' phases go round a cycle. If that is short, each keeps its weights in a set. */
    size_t n_taps, n_slots, n_sets, set;
    uint32_t *set_ages;
    int weight_bits;
    int16_t *weights; /* [n_sets][2][n_slots], oldest first, and twice so as to start anywhere */
} resampler;

resampler eaad_resampler_lay_out(arena *a, uint32_t fs_mhz, uint32_t rate_hz, size_t width);

/* Where the next rows go: up to the next output, or the end of the lap. The row before them is the
 * last one given. */
static inline int32_t *resampler_next_rows(const resampler *r) {
    return r->rings[0] + r->n_rows * r->width;
}

/* The row given `age` rows before `row`. The ring holds a quarter of a second at least. */
static inline const int32_t *resampler_earlier(const resampler *r, const int32_t *row, size_t age) {
    size_t back = age * r->width;
    return (size_t)(row - r->rings[0]) >= back ? row - back : row + (r->capacity - age) * r->width;
}

/* Takes the next `n` rows. If an output is due, writes it, with GUARD_BITS, to the first half of
 * out[2 * width], and says so. */
bool eaad_resampler_advance(resampler *r, const eeg_kernels *kernels, size_t n, int32_t *out);
/* Forgets the past of `n` columns. */
void eaad_resampler_clear(resampler *r, size_t first, size_t n);

#endif
