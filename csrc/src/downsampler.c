#include "downsampler.h"

#include "fixed.h"

enum {
    HALF_SPAN = 8,           /* samples at the bank's rate to either side of the centre */
    PHASES_PER_SAMPLE = 128, /* times each output to 1 us, which keeps jitter under -50 dB */
    PI_Q16 = 205887
};

static uint32_t divide_up(uint32_t a, uint32_t b) { return (a + b - 1) / b; }

downsampler eaad_downsampler_plan(uint32_t audio_fs_hz) {
    return (downsampler){
        .n_phases = divide_up(PHASES_PER_SAMPLE * BANK_FS_HZ, audio_fs_hz),
        .n_taps = divide_up(2 * HALF_SPAN * audio_fs_hz, BANK_FS_HZ * AUDIO_LANES) * AUDIO_LANES,
        .step_q16 = (uint32_t)((uint64_t)audio_fs_hz * ONE_Q16 / BANK_FS_HZ),
    };
}

/* The response `t_q16` samples of the bank's rate from the centre. */
static int64_t windowed_sinc_q30(int64_t t_q16) {
    if (t_q16 == 0) return ONE_Q30;
    if (abs64(t_q16) >= HALF_SPAN * ONE_Q16) return 0;
    int64_t turns_q32 = t_q16 * ONE_Q15;
    int64_t sinc_q30 =
        eaad_sin_q30((uint32_t)turns_q32) * ((int64_t)ONE_Q16 * ONE_Q16) / (t_q16 * PI_Q16);
    int64_t cosine_q30 = eaad_cos_q30((uint32_t)(turns_q32 / HALF_SPAN));
    return mul_q30(sinc_q30, (54 * (int64_t)ONE_Q30 + 46 * cosine_q30) / 100);
}

void eaad_downsampler_design(downsampler *filter) {
    int16_t *tap = filter->taps_q14;
    for (int64_t phase = 0; phase < filter->n_phases; phase++) {
        for (int64_t age = filter->n_taps - 1; age >= 0; age--) {
            int64_t age_q16 = age * ONE_Q16 + phase * ONE_Q16 / filter->n_phases;
            int64_t t_q16 = age_q16 * ONE_Q16 / filter->step_q16 - HALF_SPAN * ONE_Q16;
            int64_t tap_q30 = windowed_sinc_q30(t_q16) * ONE_Q16 / filter->step_q16;
            *tap++ = (int16_t)round_shift(tap_q30, 16);
        }
    }
}
