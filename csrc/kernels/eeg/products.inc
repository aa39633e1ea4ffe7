/* Products of conditioned samples. */

static inline int32_t dot(const int16_t *weights, const int16_t *samples, size_t length) {
    pair_sums sums = sums_zero();
    size_t i = 0;
    for (; i + 2 * PAIR_LANES <= length; i += 2 * PAIR_LANES)
        sums = sums_mac(sums, pairs_load(weights + i), pairs_load(samples + i));
    uint32_t total = sums_total(sums);
    for (; i < length; i++) total += (uint32_t)(weights[i] * samples[i]);
    return (int32_t)total >> OUTPUT_SHIFT;
}

static void dots(int32_t *out, const int16_t *weights, size_t stride, size_t n_filters,
                 const int16_t *samples, size_t length) {
    for (size_t i = 0; i < n_filters; i++) out[i] = dot(weights + i * stride, samples, length);
}

static int64_t energy(const int16_t *weights, const int16_t *samples, size_t length, size_t stride,
                      size_t n_samples) {
    int64_t sum = 0;
    for (size_t t = 0; t < n_samples; t++) {
        int64_t output = dot(weights, samples + t * stride, length);
        sum += output * output;
    }
    return sum;
}

static void pair_up(int16_t *out, size_t stride, const int16_t *rows, size_t n, size_t n_rows) {
    for (size_t i = 0; i < n; i++) {
        out[2 * i] = (out - stride)[2 * i + 1];
        out[2 * i + 1] = rows[i];
    }
    size_t i = 0;
    for (; i + OCTET <= n; i += OCTET)
        for (size_t t = 1; t < n_rows; t++)
            zip_eight(out + t * stride + 2 * i, rows + (t - 1) * n + i, rows + t * n + i);
    for (; i < n; i++) {
        for (size_t t = 1; t < n_rows; t++) {
            out[t * stride + 2 * i] = rows[(t - 1) * n + i];
            out[t * stride + 2 * i + 1] = rows[t * n + i];
        }
    }
}

/* A tile's sums stay in registers over all the steps. */
typedef struct {
    pair_sums sums[TILE_ROWS][TILE_VECTORS];
} tile;
enum { TILE_COLUMNS = TILE_VECTORS * PAIR_LANES };

static inline tile tile_zero(void) {
    tile t;
    for (size_t i = 0; i < TILE_ROWS; i++)
        for (size_t v = 0; v < TILE_VECTORS; v++) t.sums[i][v] = sums_zero();
    return t;
}

/* Adds the products of the columns of `a` from `row` on with those of `b` from `column` on. */
static inline void tile_mac(tile *t, pair_table a, size_t row, pair_table b, size_t column,
                            size_t n_steps) {
    const int16_t *left = a.values + 2 * row, *right = b.values + 2 * column;
    for (size_t step = 0; step < n_steps; step++)
        for (size_t i = 0; i < TILE_ROWS; i++)
            for (size_t v = 0; v < TILE_VECTORS; v++)
                t->sums[i][v] = sums_mac(t->sums[i][v], pairs_splat(left + step * a.stride + 2 * i),
                                         pairs_load(right + step * b.stride + 2 * PAIR_LANES * v));
}

static inline void tile_add_to(int64_t *sums, size_t width, const tile *t) {
    for (size_t i = 0; i < TILE_ROWS; i++)
        for (size_t v = 0; v < TILE_VECTORS; v++)
            sums_add_to(sums + i * width + PAIR_LANES * v, t->sums[i][v]);
}

static void add_products(int64_t *sums, size_t width, pair_table a, pair_table b, size_t n_steps) {
    for (size_t column = 0; column < b.n; column += TILE_COLUMNS) {
        for (size_t row = 0; row < a.n; row += TILE_ROWS) {
            tile t = tile_zero();
            tile_mac(&t, a, row, b, column, n_steps);
            tile_add_to(sums + row * width + column, width, &t);
        }
    }
}

static void add_products_twice(int64_t *const sums[2], size_t width, const pair_table a[3],
                               const pair_table b[3], size_t n_steps) {
    for (size_t column = 0; column < b->n; column += TILE_COLUMNS) {
        for (size_t row = 0; row < a->n; row += TILE_ROWS) {
            tile shared = tile_zero();
            tile_mac(&shared, a[2], row, b[2], column, n_steps);
            for (size_t i = 0; i < 2; i++) {
                tile t = shared;
                tile_mac(&t, a[i], row, b[i], column, n_steps);
                tile_add_to(sums[i] + row * width + column, width, &t);
            }
        }
    }
}

static void add_or_subtract(int16_t *restrict out, size_t stride, pair_table a, const int16_t *b,
                            int sign, size_t n_steps) {
    for (size_t step = 0; step < n_steps; step++, out += stride)
        for (size_t i = 0, first = step * a.stride; i < 2 * a.n; i += PRODUCT_COLUMNS)
            for (size_t k = i; k < i + PRODUCT_COLUMNS; k++)
                out[k] = (int16_t)(a.values[first + k] + sign * b[first + k]);
}

static void add_outer(int32_t *restrict sums, const int16_t *a, size_t n_a, const int16_t *b,
                      size_t n_b) {
    static const int16_t zeros_then_ones[2 * OCTET] = {[OCTET] = 1, 1, 1, 1, 1, 1, 1, 1};
    size_t j = 0;
    for (; j + OCTET <= n_b; j += OCTET)
        for (size_t i = 0; i < n_a; i++) add_eight_times(sums + i * n_b + j, b + j, a[i]);
    if (0 < j && j < n_b) { /* the last eight, without those that are done */
        int16_t rest[OCTET];
        for (size_t k = 0; k < OCTET; k++)
            rest[k] = (int16_t)(b[n_b - OCTET + k] * zeros_then_ones[n_b - j + k]);
        for (size_t i = 0; i < n_a; i++) add_eight_times(sums + (i + 1) * n_b - OCTET, rest, a[i]);
        return;
    }
    for (; j < n_b; j++)
        for (size_t i = 0; i < n_a; i++)
            sums[i * n_b + j] = (int32_t)((uint32_t)sums[i * n_b + j] + (uint32_t)(a[i] * b[j]));
}

/* `scale_q30` in the form that vectorises: lifted to be positive, it needs no signed shift. */
static void decay(int64_t *sums, size_t n, int32_t keep_q30) {
    uint64_t keep = (uint32_t)keep_q30;
    for (size_t i = 0; i < n; i++) {
        uint64_t lifted = (uint64_t)sums[i] + ((uint64_t)1 << 61);
        uint32_t high = (uint32_t)(lifted >> 30), low = (uint32_t)lifted % ONE_Q30;
        sums[i] = (int64_t)(high * keep + ((low * keep + ONE_Q30 / 2) >> 30) - (keep << 31));
    }
}
