#include "band_filter.h"

#include "fixed.h"

enum {
    MIN_RATE_HZ = 8,
    MIN_EDGE_MHZ = 100,
    NOTCH_WIDTH_MHZ = 1000,
    HUM_MEMORY = 64 /* samples */
};

eaad_status eaad_front_end_check(const eaad_front_end *front_end) {
    if (front_end->rate_hz < MIN_RATE_HZ || front_end->rate_hz > EAAD_MAX_RATE_HZ ||
        (front_end->order != 2 && front_end->order != 4) || front_end->n_bands < 1 ||
        front_end->n_bands > EAAD_MAX_BANDS || abs64(front_end->delay_ms) > EAAD_MAX_DELAY_MS)
        return EAAD_E_ARG;
    for (size_t i = 0; i < front_end->n_bands; i++) {
        eaad_band band = front_end->bands[i];
        if (band.low_mhz < MIN_EDGE_MHZ || band.low_mhz >= band.high_mhz ||
            band.high_mhz > 500 * front_end->rate_hz - MIN_EDGE_MHZ)
            return EAAD_E_BAND;
    }
    return EAAD_OK;
}

static uint32_t turns_q32(uint32_t frequency_mhz, uint32_t rate_hz) {
    return (uint32_t)(((uint64_t)frequency_mhz << 32) / (1000 * rate_hz));
}

/* The bilinear transform of a resonator, with the numerator (outer, middle, outer). */
static biquad section(int64_t outer_q30, int64_t middle_q30, int64_t cos_q30, int64_t alpha_q30) {
    int64_t a0_q30 = ONE_Q30 + alpha_q30;
    return (biquad){.b0 = (int32_t)eaad_ratio(outer_q30, a0_q30, 29),
                    .b1 = (int32_t)eaad_ratio(middle_q30, a0_q30, 29),
                    .a1 = (int32_t)eaad_ratio(2 * cos_q30, a0_q30, 29),
                    .a2 = (int32_t)eaad_ratio(alpha_q30 - ONE_Q30, a0_q30, 29)};
}

enum { LOW_PASS = 1, HIGH_PASS = -1 };

static biquad butterworth(int side, uint32_t edge_q32, uint32_t pole_pair, uint32_t order) {
    int64_t damping_q30 = eaad_cos_q30((2 * pole_pair + 1) * (ONE_Q30 / order));
    int64_t cos_q30 = eaad_cos_q30(edge_q32);
    biquad s = section((ONE_Q30 - side * cos_q30) / 2, 0, cos_q30,
                       mul_q30(eaad_sin_q30(edge_q32), damping_q30));
    s.b1 = 2 * side * s.b0; /* exactly, so that a high-pass leaves nothing of an offset */
    return s;
}

static biquad notch(uint32_t line_mhz, uint32_t rate_hz) {
    int64_t cos_q30 = eaad_cos_q30(turns_q32(line_mhz, rate_hz));
    int64_t alpha_q30 = eaad_sin_q30(turns_q32(NOTCH_WIDTH_MHZ / 2, rate_hz));
    return section(ONE_Q30, -2 * cos_q30, cos_q30, alpha_q30);
}

static uint32_t fold(uint32_t frequency_mhz, uint32_t fs_mhz) {
    uint32_t rest = frequency_mhz % fs_mhz;
    return 2 * rest < fs_mhz ? rest : fs_mhz - rest;
}

band_filter eaad_band_filter_lay_out(arena *a, const eaad_conditioner_config *config, size_t band,
                                     size_t width) {
    static const uint32_t mains_mhz[N_MAINS_LINES] = {50000, 60000, 100000, 120000};
    uint32_t rate_hz = config->front_end.rate_hz, order = config->front_end.order;
    uint32_t low_q32 = turns_q32(config->front_end.bands[band].low_mhz, rate_hz);
    uint32_t high_q32 = turns_q32(config->front_end.bands[band].high_mhz, rate_hz);

    band_filter f = {.width = width, .n_channels = config->n_channels};
    for (uint32_t pair = 0; pair < order / 2; pair++) {
        f.sections[f.n_sections++] = butterworth(HIGH_PASS, low_q32, pair, order);
        f.sections[f.n_sections++] = butterworth(LOW_PASS, high_q32, pair, order);
    }
    for (size_t i = 0; i < N_MAINS_LINES; i++) {
        uint32_t sampled_mhz = fold(mains_mhz[i], config->fs_mhz);
        uint32_t line_mhz = fold(sampled_mhz, 1000 * rate_hz);
        bool passes_resampler = 3 * sampled_mhz < 2000 * rate_hz;
        bool fits = line_mhz >= NOTCH_WIDTH_MHZ && line_mhz + NOTCH_WIDTH_MHZ <= 500 * rate_hz;
        if (passes_resampler && fits) f.notches[f.n_notches++].section = notch(line_mhz, rate_hz);
    }
    f.state = arena_take(a, (f.n_sections + f.n_notches) * BIQUAD_STATE * width * sizeof *f.state);
    f.notched = arena_take(a, width * sizeof *f.notched);
    return f;
}

static void weigh_hum(hum_notch *notch, int64_t removed, int64_t kept) {
    notch->removed += removed - notch->removed / HUM_MEMORY;
    notch->kept += kept - notch->kept / HUM_MEMORY;
    notch->engaged = notch->removed > (notch->engaged ? 1 : 2) * notch->kept;
}

void eaad_band_filter_step(band_filter *f, const eeg_kernels *kernels, int32_t *out,
                           const int32_t *row) {
    kernels->filter(out, row, f->width, f->sections, f->n_sections, f->state);
    for (size_t i = 0; i < f->n_notches; i++) {
        hum_notch *notch = &f->notches[i];
        int32_t *state = f->state + (f->n_sections + i) * BIQUAD_STATE * f->width;
        kernels->filter(f->notched, out, f->width, &notch->section, 1, state);
        int64_t kept, removed = kernels->distance(out, f->notched, f->n_channels, &kept);
        weigh_hum(notch, removed, kept);
        if (notch->engaged) memcpy(out, f->notched, f->width * sizeof *out);
    }
}

void eaad_band_filter_clear(band_filter *f, size_t first, size_t n) {
    for (size_t stage = 0; stage < f->n_sections + f->n_notches; stage++) {
        for (size_t column = first; column < first + n; column++) {
            int32_t *state = f->state + (stage * f->width + column / OCTET * OCTET) * BIQUAD_STATE;
            for (size_t i = 0; i < BIQUAD_STATE; i++) state[i * OCTET + column % OCTET] = 0;
        }
    }
}
