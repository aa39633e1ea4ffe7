/* Conditioning at the working rate, with the channels in the lanes. */

static void filter(int32_t *out, const int32_t *row, size_t width, const biquad *sections,
                   size_t n_sections, int32_t *state) {
    for (const biquad *s = sections; s < sections + n_sections; s++, row = out) {
        octet b0 = octet_splat(s->b0), b1 = octet_splat(s->b1);
        octet a1 = octet_splat(s->a1), a2 = octet_splat(s->a2);
        for (size_t column = 0; column < width; column += OCTET, state += BIQUAD_STATE * OCTET) {
            octet x = octet_load(row + column);
            octet x1 = octet_load(state), x2 = octet_load(state + OCTET);
            octet y1 = octet_load(state + 2 * OCTET), y2 = octet_load(state + 3 * OCTET);
            wide sum = wide_mac(wide_mac(wide_zero(), octet_add(x, x2), b0), x1, b1);
            sum = wide_mac(wide_mac(sum, y1, a1), y2, a2);
            octet y = octet_clamp(wide_narrow(sum, 29), FILTER_LIMIT);
            octet_store(state, x);
            octet_store(state + OCTET, x1);
            octet_store(state + 2 * OCTET, y);
            octet_store(state + 3 * OCTET, y1);
            octet_store(out + column, y);
        }
    }
}

/* The compiler vectorises the rest well by itself. */

static inline uint32_t magnitude(int32_t x) { return (uint32_t)(x < 0 ? -x : x); }

static int64_t distance(const int32_t *a, const int32_t *b, size_t n, int64_t *size) {
    int64_t apart = 0, total = 0;
    for (size_t i = 0; i < n; i++) {
        apart += magnitude(a[i] - b[i]);
        total += magnitude(b[i]);
    }
    *size = total;
    return apart;
}

static int64_t weigh(int32_t *restrict row, const int32_t *keep, int64_t *restrict magnitudes,
                     size_t n) {
    int64_t sum = 0;
    for (size_t i = 0; i < n; i++) {
        uint32_t size = magnitude(row[i]);
        magnitudes[i] += size;
        sum += size & (uint32_t)keep[i];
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
