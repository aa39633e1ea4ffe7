/* U'U = R, a few rows at a time. With R's diagonal below 1, no entry of U exceeds 1. Lanes left of
 * the diagonal or past the last column hold numbers without meaning, which nothing uses. */
#include "unroll.h"

static int64_t scale_sums(int32_t *restrict out, const int64_t *sums, int64_t common,
                          const int64_t *each, size_t n, int shift) {
    /* Unsigned shifts give the same low 32 bits as signed ones, and every vector unit has them. */
    int up = shift < 0 ? -shift : 0, down = shift > 0 ? shift : 0;
    int64_t squares = 0;
    for (size_t i = 0; i < n; i++) {
        uint64_t scaled = (uint64_t)(sums[i] - common - each[i]) << up >> down;
        out[i] = clamp32((int32_t)(uint32_t)scaled, ONE_Q30 / 4);
        squares += (out[i] >> 14) * (out[i] >> 14);
    }
    return squares;
}

static inline bool factor_tile(const cholesky *factor, size_t first, size_t panel_index,
                               const int32_t *const *sources) {
    size_t column = (panel_index - first / OCTET) * OCTET;
    int32_t *panel = factor->panels + panel_offset(panel_index);
    const int32_t *diagonal = factor->panels + panel_offset(first / OCTET) + first % OCTET;

    wide excess[FACTOR_ROWS]; /* U'U - R so far */
    for (size_t r = 0; r < FACTOR_ROWS; r++)
        excess[r] = wide_mac(wide_zero(), octet_load(sources[r] + column), octet_splat(-ONE_Q30));
    UNROLL(2)
    for (size_t k = 0; k < first; k++) {
        octet above = octet_load(panel + k * OCTET);
        for (size_t r = 0; r < FACTOR_ROWS; r++)
            excess[r] = wide_mac(excess[r], above, octet_splat(diagonal[k * OCTET + r]));
    }

    UNROLL(4)
    for (size_t r = 0; r < FACTOR_ROWS; r++) {
        size_t row = first + r;
        reciprocal *inverse = factor->inverse_pivots + row;
        octet entries = wide_narrow(excess[r], 30);
        if (panel_index == first / OCTET && row < factor->n) {
            octet_store(panel + row * OCTET, entries);
            int32_t square_q30 = saturate(-(int64_t)diagonal[row * OCTET + r], ONE_Q30);
            if (!eaad_invert_pivot(square_q30, inverse)) return false;
        }
        wide scaled = wide_mac(wide_zero(), entries, octet_splat(-inverse->mantissa));
        entries = wide_narrow(scaled, inverse->shift);
        octet_store(panel + row * OCTET, entries);
        for (size_t below = r + 1; below < FACTOR_ROWS; below++)
            excess[below] =
                wide_mac(excess[below], entries, octet_splat(diagonal[row * OCTET + below]));
    }
    return true;
}

static bool factor_rows(const cholesky *factor, size_t first, const int32_t *const *matrix_rows) {
    for (size_t panel = first / OCTET; panel < factor->n_panels; panel++)
        if (!factor_tile(factor, first, panel, matrix_rows)) return false;
    return true;
}

static void panel_times(int32_t *out, const cholesky *factor, size_t panel, const int32_t *x) {
    const int32_t *rows = factor->panels + panel_offset(panel);
    wide sum = wide_zero();
    for (size_t k = 0; k < panel * OCTET; k++)
        sum = wide_mac(sum, octet_load(rows + k * OCTET), octet_splat(x[k]));
    octet_store(out, wide_narrow(sum, 30));
}

static int64_t row_times(const cholesky *factor, size_t row, const int32_t *x) {
    wide sum = wide_zero();
    for (size_t panel = row / OCTET; panel < factor->n_panels; panel++)
        sum = wide_mac(sum, octet_load(factor->panels + panel_offset(panel) + row * OCTET),
                       octet_load(x + panel * OCTET));
    return wide_total(sum);
}

static void matrix_times(int64_t *out, const int32_t *matrix, const int32_t *x, size_t n) {
    size_t whole = n - n % OCTET;
    for (const int32_t *row = matrix; row < matrix + n * n; row += n) {
        wide sum = wide_zero();
        for (size_t j = 0; j < whole; j += OCTET)
            sum = wide_mac(sum, octet_load(row + j), octet_load(x + j));
        *out++ = wide_total(sum) + inner_product(row + whole, x + whole, n - whole);
    }
}
