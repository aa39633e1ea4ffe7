/* The EEG path's inner loops. Each is written once, in a .inc file, on the primitives that an
 * isa_*.c file supplies. Integer sums are exact, so the order of lanes cannot change a result.
 *
 * Primitives come in two families:
 *   octets  8 int32 values with int64 sums, for filters and the solver
 *   pairs   int16 values multiplied and added two at a time into int32, for conditioned samples */
#ifndef EAAD_EEG_KERNELS_H
#define EAAD_EEG_KERNELS_H

#include "edgeaad.h"
#include "fixed.h"

enum {
    OCTET = 8,
    FILTER_LIMIT = 1 << 28, /* 7 times this, the most that a biquad can add up to, fits an int32 */
    GUARD_BITS = 3,         /* below the input's last bit, to hold the filters' rounding noise */
    HALF_BITS = 13,         /* an input sample has 26 bits: two halves */
    HALVING_MEMORY = 4,
    PRODUCT_ROWS = 8, /* every instruction set's tile divides these two */
    PRODUCT_COLUMNS = 16,
    PRODUCT_STEPS = 64, /* 64 pairs of 13-bit products fit an int32 */
    OUTPUT_SHIFT = 8,   /* a filter's output has 23 bits after this; 2^16 squares fit an int64 */
    FACTOR_ROWS = OCTET
};

/* y = b0 (x + x2) + b1 x1 + a1 y1 + a2 y2, in Q29. */
typedef struct {
    int32_t b0, b1, a1, a2;
} biquad;
enum { BIQUAD_STATE = 4 }; /* values for each column */

/* Sample pairs in time: element i of step s starts at values[s * stride + 2 * i]. */
typedef struct {
    const int16_t *values;
    size_t stride, n;
} pair_table;

/* 1 / pivot = mantissa / 2^shift. */
typedef struct {
    int32_t mantissa, shift;
} reciprocal;

/* The upper Cholesky factor, in Q30, packed in panels of 8 columns so that the inner loop walks
 * straight through memory.
 *
 * Its first rows are short: rounded to Q16, and kept as pairs too, which multiply four times as
 * fast. Later rows make up for the rounding, all but a part in proportion to each row's pivot. So
 * rows are short while their squared pivots stay within an allowance. */
typedef struct {
    size_t n, n_panels, n_short;
    int64_t allowance_q30;
    int32_t *panels;
    int16_t *short_panels; /* of PRODUCT_COLUMNS columns */
    reciprocal *inverse_pivots;
} cholesky;

static inline size_t panel_offset(size_t panel) { return OCTET * OCTET * panel * (panel + 1) / 2; }
static inline size_t short_panel_offset(size_t panel) { return 4 * panel_offset(panel); }

/* The reciprocal of a square root in (0, 1]; false if it is too small to be trusted. */
bool eaad_invert_pivot(int32_t square_q30, reciprocal *inverse);

typedef struct {
    /* rows[n_rows][width] = samples[n_rows][n] - offsets, each saturating at EAAD_MAX_SAMPLE, for n
     * of 8 or more. A lost value repeats the row before. Each bit that differs from the row before
     * is set in `changes`. */
    void (*remove_offsets)(int32_t *rows, size_t width, const int32_t *samples, size_t n,
                           size_t n_rows, const int32_t *offsets, int32_t *changes);
    /* Each row of `out` is a binomial mean of two more `rows` and the HALVING_MEMORY before them.
     */
    void (*halve)(int32_t *out, const int32_t *rows, size_t n_out, size_t width);
    /* Two rows at a time become 2 * width pairs: their low HALF_BITS, and then their high ones. */
    void (*split)(int16_t *halves, const int32_t *rows, size_t n_steps, size_t width);
    /* out[width] = the weighted sum of the split rows, with GUARD_BITS. The weights have 15 or 16
     * fraction bits, and their magnitudes add up to under 4. `out` needs twice the room. */
    void (*combine)(int32_t *out, pair_table halves, const int16_t *weights, int weight_bits,
                    size_t n_steps);

    /* Steps a cascade once on each of `width` columns. Saturates at FILTER_LIMIT. */
    void (*filter)(int32_t *out, const int32_t *row, size_t width, const biquad *sections,
                   size_t n_sections, int32_t *state);
    /* The sum of |a - b| over filtered values. `size` gets that of |b|. */
    int64_t (*distance)(const int32_t *a, const int32_t *b, size_t n, int64_t *size);
    /* Adds each value's magnitude to `magnitudes`, ANDs it with `keep`, and sums what is left. */
    int64_t (*weigh)(int32_t *row, const int32_t *keep, int64_t *magnitudes, size_t n);
    /* For a gain below 8. True if anything saturated, at EAAD_MAX_CONDITIONED. */
    bool (*narrow)(int16_t *out, const int32_t *row, size_t n, int32_t gain_q28);

    /* weights . samples >> OUTPUT_SHIFT, for filters whose weights start `stride` apart. */
    void (*dots)(int32_t *out, const int16_t *weights, size_t stride, size_t n_filters,
                 const int16_t *samples, size_t length);
    /* The sum of one filter's squared outputs over a window. */
    int64_t (*energy)(const int16_t *weights, const int16_t *samples, size_t length, size_t stride,
                      size_t n_samples);
    /* Writes each of rows[n_rows][n] beside the row before it, `stride` values on from the last. */
    void (*pair_up)(int16_t *out, size_t stride, const int16_t *rows, size_t n, size_t n_rows);
    /* sums[i * width + j] += a[i] . b[j] over up to PRODUCT_STEPS steps. a.n is taken up to a
     * multiple of PRODUCT_ROWS at most, and b.n is a multiple of PRODUCT_COLUMNS. */
    void (*add_products)(int64_t *sums, size_t width, pair_table a, pair_table b, size_t n_steps);
    /* The same, of a[i] with b[i] into sums[i], and of a[2] with b[2] into both. */
    void (*add_products_twice)(int64_t *const sums[2], size_t width, const pair_table a[3],
                               const pair_table b[3], size_t n_steps);
    /* a + sign * b, where b is laid out as `a` is, and the steps of `out` are `stride` apart. */
    void (*add_or_subtract)(int16_t *out, size_t stride, pair_table a, const int16_t *b, int sign,
                            size_t n_steps);
    /* sums[n_a][n_b] += a b' */
    void (*add_outer)(int32_t *sums, const int16_t *a, size_t n_a, const int16_t *b, size_t n_b);
    /* Multiplies sums of up to 60 bits by 0 to 1. */
    void (*decay)(int64_t *sums, size_t n, int32_t keep_q30);

    /* out = (sums - common - each) / 2^shift, as Q30. Returns the sum of its squares, in Q32. */
    int64_t (*scale_sums)(int32_t *out, const int64_t *sums, int64_t common, const int64_t *each,
                          size_t n, int shift);
    /* Factors FACTOR_ROWS rows from `first`; false on a bad pivot.
     * matrix_rows[r] points to its row's entry in the first column of the diagonal's panel. */
    bool (*factor_rows)(cholesky *factor, size_t first, const int32_t *const *matrix_rows);
    /* A panel's 8 columns, above its diagonal block, times x, in Q30. */
    void (*panel_times)(int32_t *out, const cholesky *factor, size_t panel, const int32_t *x);
    /* Row `row` of the factor times x[n_panels * 8], in Q60. */
    int64_t (*row_times)(const cholesky *factor, size_t row, const int32_t *x);
    /* out = matrix[n][n] x. */
    void (*matrix_times)(int64_t *out, const int32_t *matrix, const int32_t *x, size_t n);
} eeg_kernels;

/* NULL if this CPU or build lacks `isa`. */
const eeg_kernels *eaad_eeg_kernels(eaad_isa isa);

#endif
