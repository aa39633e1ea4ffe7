/* Conditioning at the input's rate, with the channels in the lanes. Rows are whole octets wide. */

static void remove_offsets(int32_t *rows, size_t width, const int32_t *samples, size_t n,
                           size_t n_rows, const int32_t *offsets, int32_t *changes) {
    const int32_t *before = rows - width;
    for (size_t next = 0; next < n; next += OCTET) {
        size_t i = next + OCTET <= n ? next : n - OCTET; /* the last one overlaps the one before */
        octet last = octet_load(before + i), offset = octet_load(offsets + i);
        octet changed = octet_load(changes + i);
        for (size_t t = 0; t < n_rows; t++) {
            octet sample = octet_load(samples + t * n + i);
            octet swing = octet_subtract(octet_clamp(sample, EAAD_MAX_SAMPLE), offset);
            swing = octet_unless_lost(sample, octet_clamp(swing, EAAD_MAX_SAMPLE), last);
            changed = octet_mark_changes(changed, swing, last);
            octet_store(rows + t * width + i, last = swing);
        }
        octet_store(changes + i, changed);
    }
}

/* (1, 5, 10, 10, 5, 1) / 32 */
static void halve(int32_t *restrict out, const int32_t *rows, size_t n_out, size_t width) {
    const int32_t *oldest = rows - HALVING_MEMORY * width;
    for (size_t t = 0; t < n_out; t++, out += width, oldest += 2 * width) {
        for (size_t column = 0; column < width; column += OCTET) {
            for (size_t i = 0; i < OCTET; i++) {
                const int32_t *x = oldest + column + i;
                int32_t inner = x[width] + x[4 * width] + 2 * (x[2 * width] + x[3 * width]);
                out[column + i] = (x[0] + x[5 * width] + 5 * inner + 16) >> 5;
            }
        }
    }
}

static void split(int16_t *halves, const int32_t *rows, size_t n_steps, size_t width) {
    for (size_t step = 0; step < n_steps; step++, halves += 4 * width, rows += 2 * width) {
        for (size_t i = 0; i < width; i += OCTET) {
            zip_bits(halves + 2 * i, rows + i, rows + width + i, 0, (1 << HALF_BITS) - 1);
            zip_bits(halves + 2 * (width + i), rows + i, rows + width + i, HALF_BITS, ~0);
        }
    }
}

enum { COMBINE_GROUPS = 3 }; /* of columns: they share each weight, and are in flight together */

static inline void combine_groups(int32_t *out, const int16_t *halves, size_t stride,
                                  const int16_t *weights, size_t n_steps, size_t n_groups) {
    size_t n_vectors = n_groups * PRODUCT_COLUMNS / PAIR_LANES;
    pair_sums sums[COMBINE_GROUPS * PRODUCT_COLUMNS / PAIR_LANES];
    for (size_t v = 0; v < n_vectors; v++) sums[v] = sums_zero();
    for (size_t step = 0; step < n_steps; step++, halves += stride)
        for (size_t v = 0; v < n_vectors; v++)
            sums[v] = sums_mac(sums[v], pairs_splat(weights + 2 * step),
                               pairs_load(halves + 2 * PAIR_LANES * v));
    for (size_t v = 0; v < n_vectors; v++) sums_store(out + PAIR_LANES * v, sums[v]);
}

static void combine(int32_t *out, pair_table halves, const int16_t *weights, int weight_bits,
                    size_t n_steps) {
    size_t i = 0, width = halves.n / 2;
    for (; i + COMBINE_GROUPS * PRODUCT_COLUMNS <= halves.n; i += COMBINE_GROUPS * PRODUCT_COLUMNS)
        combine_groups(out + i, halves.values + 2 * i, halves.stride, weights, n_steps,
                       COMBINE_GROUPS);
    for (; i < halves.n; i += PRODUCT_COLUMNS)
        combine_groups(out + i, halves.values + 2 * i, halves.stride, weights, n_steps, 1);

    int down = weight_bits - GUARD_BITS, up = HALF_BITS - down;
    for (size_t column = 0; column < width; column += OCTET) {
        int32_t *restrict low = out + column, *restrict high = out + width + column;
        for (i = 0; i < OCTET; i++)
            low[i] =
                clamp32(high[i] * (1 << up) + ((low[i] + (1 << (down - 1))) >> down), FILTER_LIMIT);
    }
}
