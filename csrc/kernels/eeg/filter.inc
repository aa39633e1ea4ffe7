/* Conditioning, with the channels in the lanes. */

static void combine(int32_t *out, const int32_t *rows, const int32_t *weights_q30, size_t n_rows,
                    size_t width) {
    for (size_t column = 0; column < width; column += OCTET) {
        wide sum = wide_zero();
        for (size_t i = 0; i < n_rows; i++)
            sum = wide_mac(sum, octet_load(rows + i * width + column), octet_splat(weights_q30[i]));
        octet_store(out + column, octet_clamp(wide_narrow(sum, 30 - GUARD_BITS), FILTER_LIMIT));
    }
}

static void filter(int32_t *row, size_t width, const biquad *sections, size_t n_sections,
                   int32_t *state) {
    for (const biquad *s = sections; s < sections + n_sections; s++) {
        for (size_t column = 0; column < width; column += OCTET, state += BIQUAD_STATE * OCTET) {
            octet x = octet_load(row + column);
            octet x1 = octet_load(state), x2 = octet_load(state + OCTET);
            octet y1 = octet_load(state + 2 * OCTET), y2 = octet_load(state + 3 * OCTET);
            wide sum = wide_mac(wide_zero(), x, octet_splat(s->b0));
            sum = wide_mac(wide_mac(sum, x1, octet_splat(s->b1)), x2, octet_splat(s->b2));
            sum = wide_mac(wide_mac(sum, y1, octet_splat(s->a1)), y2, octet_splat(s->a2));
            octet y = octet_clamp(wide_narrow(sum, 29), FILTER_LIMIT);
            octet_store(state, x);
            octet_store(state + OCTET, x1);
            octet_store(state + 2 * OCTET, y);
            octet_store(state + 3 * OCTET, y1);
            octet_store(row + column, y);
        }
    }
}

/* The compiler vectorises the rest well by itself. */

static bool remove_offsets(int32_t *restrict out, const int32_t *samples, const int32_t *offsets,
                           const int32_t *before, int32_t *restrict changes, size_t n) {
    int32_t changed = 0;
    for (size_t i = 0; i < n; i++) {
        int32_t swing = clamp32(clamp32(samples[i], EAAD_MAX_SAMPLE) - offsets[i], EAAD_MAX_SAMPLE);
        int32_t held = before[i];
        out[i] = samples[i] == EAAD_LOST_VALUE ? held : swing;
        changes[i] |= out[i] ^ held;
        changed |= out[i] ^ held;
    }
    return changed != 0;
}

static int64_t weigh(int32_t *restrict row, const int32_t *keep, int64_t *restrict magnitudes,
                     size_t n) {
    int64_t sum = 0;
    for (size_t i = 0; i < n; i++) {
        int32_t size = row[i] < 0 ? -row[i] : row[i];
        magnitudes[i] += size;
        sum += size & keep[i];
        row[i] &= keep[i];
    }
    return sum;
}

static bool narrow(int16_t *out, const int32_t *row, size_t n, int32_t gain_q28) {
    int32_t clipped = 0;
    for (size_t i = 0; i < n; i++) {
        int32_t scaled = (int32_t)round_shift((int64_t)row[i] * gain_q28, 28);
        out[i] = (int16_t)clamp32(scaled, EAAD_MAX_CONDITIONED);
        clipped |= scaled ^ clamp32(scaled, EAAD_MAX_CONDITIONED);
    }
    return clipped != 0;
}
