/* U'U = R, eight rows at a time. With R's diagonal below 1/4 before its ridge, no entry of U off
 * the diagonal reaches 1/2. Lanes left of the diagonal or past the last column hold numbers without
 * meaning, which nothing uses. */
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

enum { WIDE_ROWS = 4, SHORT_SHIFT = 30 - 16 };

typedef int32_t short_products[FACTOR_ROWS][PRODUCT_COLUMNS]; /* Q32 */

static inline int16_t *short_entry(const cholesky *factor, size_t row, size_t column) {
    return factor->short_panels + short_panel_offset(column / PRODUCT_COLUMNS) +
           row * PRODUCT_COLUMNS + 2 * (column % PRODUCT_COLUMNS);
}

/* What the short rows give to U'U, in the rows from `first` and the columns from `column`. */
static void multiply_short_rows(short_products out, const cholesky *factor, size_t first,
                                size_t column) {
    pair_table a = {short_entry(factor, 0, first), 2 * PRODUCT_COLUMNS, FACTOR_ROWS};
    pair_table b = {short_entry(factor, 0, column), 2 * PRODUCT_COLUMNS, PRODUCT_COLUMNS};
    for (size_t j = 0; j < b.n; j += TILE_COLUMNS) {
        for (size_t row = 0; row < a.n; row += TILE_ROWS) {
            tile t = tile_zero();
            tile_mac(&t, a, row, b, j, factor->n_short / 2);
            for (size_t i = 0; i < TILE_ROWS; i++)
                for (size_t v = 0; v < TILE_VECTORS; v++)
                    sums_store(out[row + i] + j + PAIR_LANES * v, t.sums[i][v]);
        }
    }
}

/* Pays for the rows from `first` to be short, if it can. What is left of their diagonal is no less
 * than their squared pivots. */
static bool afford_short_rows(cholesky *factor, size_t first, const int32_t *const *matrix_rows,
                              short_products known) {
    for (size_t r = 0; r < FACTOR_ROWS && first + r < factor->n; r++)
        factor->allowance_q30 -=
            (int64_t)matrix_rows[r][r] - known[r][first % PRODUCT_COLUMNS + r] / 4;
    return factor->n_short == first && factor->allowance_q30 >= 0;
}

/* WIDE_ROWS rows of a panel. `sources` and `known` start at the first of them. */
static inline bool factor_tile(const cholesky *factor, size_t first, size_t column,
                               const int32_t *const *sources, int32_t (*known)[PRODUCT_COLUMNS],
                               int32_t last_bit) {
    size_t diagonal_column = first - first % OCTET;
    int32_t *panel = factor->panels + panel_offset(column / OCTET);
    const int32_t *diagonal = factor->panels + panel_offset(first / OCTET) + first % OCTET;

    wide excess[WIDE_ROWS]; /* U'U - R so far */
    for (size_t r = 0; r < WIDE_ROWS; r++) {
        octet wanted = octet_load(sources[r] + column - diagonal_column);
        excess[r] =
            wide_mac(wide_mac(wide_zero(), wanted, octet_splat(-ONE_Q30)),
                     octet_load(known[r] + column % PRODUCT_COLUMNS), octet_splat(ONE_Q30 / 4));
    }
    UNROLL(2)
    for (size_t k = factor->n_short; k < first; k++) {
        octet above = octet_load(panel + k * OCTET);
        for (size_t r = 0; r < WIDE_ROWS; r++)
            excess[r] = wide_mac(excess[r], above, octet_splat(diagonal[k * OCTET + r]));
    }

    UNROLL(4)
    for (size_t r = 0; r < WIDE_ROWS; r++) {
        size_t row = first + r;
        reciprocal *inverse = factor->inverse_pivots + row;
        octet entries = wide_narrow(excess[r], 30);
        if (column == diagonal_column && row < factor->n) {
            octet_store(panel + row * OCTET, entries);
            int32_t square_q30 = saturate(-(int64_t)diagonal[row * OCTET + r], ONE_Q30);
            if (!eaad_invert_pivot(square_q30, inverse)) return false;
        }
        wide scaled = wide_mac(wide_zero(), entries, octet_splat(-inverse->mantissa));
        entries = octet_round(wide_narrow(scaled, inverse->shift), last_bit);
        octet_store(panel + row * OCTET, entries);
        for (size_t below = r + 1; below < WIDE_ROWS; below++)
            excess[below] =
                wide_mac(excess[below], entries, octet_splat(diagonal[row * OCTET + below]));
    }
    return true;
}

static inline void copy_short_rows(const cholesky *factor, size_t first, size_t column) {
    const int32_t *rows = factor->panels + panel_offset(column / OCTET) + first * OCTET;
    for (size_t r = 0; r < FACTOR_ROWS; r += 2, rows += 2 * OCTET)
        zip_bits(short_entry(factor, first + r, column), rows, rows + OCTET, SHORT_SHIFT, ~0);
}

static bool factor_rows(cholesky *factor, size_t first, const int32_t *const *matrix_rows) {
    short_products known;
    bool are_short = false;
    for (size_t column = first; column < factor->n; column += OCTET) {
        if (column == first || column % PRODUCT_COLUMNS == 0)
            multiply_short_rows(known, factor, first, column - column % PRODUCT_COLUMNS);
        if (column == first) are_short = afford_short_rows(factor, first, matrix_rows, known);
        for (size_t r = 0; r < FACTOR_ROWS; r += WIDE_ROWS)
            if (!factor_tile(factor, first + r, column, matrix_rows + r, known + r,
                             are_short ? 1 << SHORT_SHIFT : 1))
                return false;
        if (are_short) copy_short_rows(factor, first, column);
    }
    factor->n_short += are_short ? FACTOR_ROWS : 0;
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
