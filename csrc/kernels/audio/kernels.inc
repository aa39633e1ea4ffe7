/* The loops of kernels.h. The including file supplies, for vectors of LANES 16-bit integers:
 *   vec_load, vec_store, vec_splat, vec_add, vec_sub, vec_abs, vec_shift_left
 *   vec_mul                 a * b / 2^15, halves rounded up; never given -32768
 *   vec_if_less             a < b ? then : otherwise, lane by lane
 *   acc_zero, acc_mac, acc_sum      exact sums of products in 32 bits */

#include "unroll.h"

static void downsample(const downsampler *filter, const int16_t *audio_q15, uint32_t start_q16,
                       int32_t out_q29[TICK_SAMPLES]) {
    const downsampler f = *filter;
    UNROLL(8)
    for (int i = 0; i < TICK_SAMPLES; i++, start_q16 += f.step_q16) {
        const int16_t *window = audio_q15 + (start_q16 >> 16);
        const int16_t *taps = f.taps_q14 + ((start_q16 & 0xFFFF) * f.n_phases >> 16) * f.n_taps;
        acc_t acc = acc_zero();
        for (size_t t = 0; t < f.n_taps; t += AUDIO_LANES)
            for (size_t lane = 0; lane < AUDIO_LANES; lane += LANES)
                acc = acc_mac(acc, vec_load(window + t + lane), vec_load(taps + t + lane));
        out_q29[i] = acc_sum(acc);
    }
}

/* x^0.6 in Q14 of x >= 0 in Q15, to 0.2 % and a count. Shifts bring x into [0.5, 1), where a cubic
 * fits; it has no constant term, so that 0 gives 0. */
static inline vec_t power_law(vec_t x) {
    static const int16_t undo_shift_q15[] = {1176, 6208, 14263, 21619}; /* 2^(-0.6 * bits) */
    vec_t scale = vec_splat(INT16_MAX);
    for (int step = 0; step < 4; step++) {
        int bits = 8 >> step;
        vec_t limit = vec_splat((int16_t)(1 << (15 - bits)));
        scale = vec_if_less(x, limit, vec_mul(scale, vec_splat(undo_shift_q15[step])), scale);
        x = vec_if_less(x, limit, vec_shift_left(x, bits), x);
    }
    vec_t cubic = vec_add(vec_mul(x, vec_splat(9719)), vec_splat(-24872));
    cubic = vec_mul(x, vec_add(vec_mul(x, cubic), vec_splat(31569)));
    return vec_mul(cubic, scale);
}

typedef struct {
    vec_t re, im;
} complex_vec;

static inline complex_vec complex_load(const complex_bands *bands, int first) {
    return (complex_vec){vec_load(bands->re + first), vec_load(bands->im + first)};
}

static inline complex_vec complex_mul(complex_vec a, complex_vec b) {
    return (complex_vec){vec_sub(vec_mul(a.re, b.re), vec_mul(a.im, b.im)),
                         vec_add(vec_mul(a.re, b.im), vec_mul(a.im, b.re))};
}

static int32_t sum_bands(const gammatone_bank *bank, complex_bands stages[GAMMATONE_ORDER],
                         const int16_t samples[TICK_SAMPLES], int16_t terms[AUDIO_LANES]) {
    acc_t sum = acc_zero();
    for (int band = 0; band < N_BANDS; band += LANES) {
        complex_vec pole = complex_load(&bank->pole_q15, band), y[GAMMATONE_ORDER];
        vec_t gain = vec_load(bank->gain_q15 + band), mean = vec_splat(0);
        for (int s = 0; s < GAMMATONE_ORDER; s++) y[s] = complex_load(&stages[s], band);
        UNROLL(8)
        for (int i = 0; i < TICK_SAMPLES; i++) {
            complex_vec x = {vec_splat(samples[i]), vec_splat(0)};
            for (int s = 0; s < GAMMATONE_ORDER; s++) {
                y[s] = complex_mul(y[s], pole);
                y[s].re = vec_add(y[s].re, vec_mul(x.re, gain));
                if (s > 0) y[s].im = vec_add(y[s].im, vec_mul(x.im, gain));
                x = y[s];
            }
            mean = vec_add(mean, vec_mul(vec_abs(x.re), vec_splat((1 << 15) / TICK_SAMPLES)));
        }
        for (int s = 0; s < GAMMATONE_ORDER; s++) {
            vec_store(stages[s].re + band, y[s].re);
            vec_store(stages[s].im + band, y[s].im);
        }
        vec_t term = power_law(mean);
        vec_store(terms + band, term);
        sum = acc_mac(sum, term, vec_splat(1));
    }
    return acc_sum(sum);
}

const audio_kernels AUDIO_KERNELS = {downsample, sum_bands};
