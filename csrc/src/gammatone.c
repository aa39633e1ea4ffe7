#include "gammatone.h"

#include "edgeaad.h"
#include "fixed.h"

enum {
    /* The peak fills 14 bits and loses 1/32 a tick. No stage has a gain above 1, and the narrowest
     * band dies away 13 times faster than that, so no stage passes 1.5 * 2^14. */
    PEAK_BITS = 14,
    PEAK_DECAY_BITS = 5,
    SILENCE_Q29 = 1 << 8, /* 1/64 of the audio's last bit */
    /* A band is twice the real part of its last stage, so that at this exponent reads in Q15. */
    UNIT_EXPONENT = 13,
    MAX_EXPONENT = UNIT_EXPONENT + 5, /* beyond any peak; 2^(0.6 * 5) is 8 */
    TWO_PI_OVER_LN2_Q16 = 594066
};

void eaad_gammatone_design(gammatone_bank *bank) {
    static const int32_t centres_mhz[N_BANDS] = {178700,  250300,  334500,  433500,  549900,
                                                 686800,  847700,  1036900, 1259300, 1520900,
                                                 1828400, 2190000, 2615100, 3114900, 3702600};
    const int64_t fs_mhz = BANK_FS_HZ * 1000;
    for (int band = 0; band < N_BANDS; band++) {
        int64_t centre_mhz = centres_mhz[band];
        int64_t width_mhz = (24700 + centre_mhz * 1000 / 9265) * 3 / 2; /* 1.5 ERB */
        int64_t radius_q30 = eaad_exp2_q30(-width_mhz * TWO_PI_OVER_LN2_Q16 * (1 << 14) / fs_mhz);
        uint32_t turns_q32 = (uint32_t)((centre_mhz << 32) / fs_mhz);
        bank->pole_q15.re[band] = (int16_t)round_shift(radius_q30 * eaad_cos_q30(turns_q32), 45);
        bank->pole_q15.im[band] = (int16_t)round_shift(radius_q30 * eaad_sin_q30(turns_q32), 45);
        bank->gain_q15[band] = (int16_t)round_shift(ONE_Q30 - radius_q30, 15);
    }
}

static inline int16_t rescale(int16_t x, int32_t factor_q14) {
    return (int16_t)((x * factor_q14 + (1 << 13)) >> 14);
}

static void set_exponent(gammatone *talker, int exponent) {
    /* The peak decays slowly, so the exponent falls by 1 at most. */
    int32_t factor_q14 = ONE_Q15 >> (exponent - talker->exponent + 1);
    for (complex_bands *stage = talker->stages; stage < talker->stages + GAMMATONE_ORDER; stage++) {
        for (int band = 0; band < AUDIO_LANES; band++) {
            stage->re[band] = rescale(stage->re[band], factor_q14);
            stage->im[band] = rescale(stage->im[band], factor_q14);
        }
    }
    talker->exponent = exponent;
    talker->scale_q30 = eaad_exp2_q30((int64_t)(exponent - MAX_EXPONENT) * ONE_Q30 * 3 / 5);
}

void eaad_gammatone_scale(gammatone *talker, const int32_t audio_q29[TICK_SAMPLES],
                          int16_t samples[TICK_SAMPLES]) {
    int32_t peak = talker->peak_q29 - (talker->peak_q29 >> PEAK_DECAY_BITS);
    for (int i = 0; i < TICK_SAMPLES; i++) {
        int32_t size = audio_q29[i] < 0 ? -audio_q29[i] : audio_q29[i];
        peak = size > peak ? size : peak;
    }
    if (peak < SILENCE_Q29) { /* rounding would keep the filters ringing for ever */
        *talker = (gammatone){0};
        return;
    }
    talker->peak_q29 = peak;
    int exponent = (int)max64(bit_length((uint64_t)peak) - PEAK_BITS, 1);
    if (exponent != talker->exponent) set_exponent(talker, exponent);
    for (int i = 0; i < TICK_SAMPLES; i++) samples[i] = (int16_t)(audio_q29[i] >> exponent);
}

static int32_t level_of(const gammatone *talker, int64_t power_q14) {
    return saturate(mul_q30(power_q14 * (8 * EAAD_ENVELOPE_ONE >> 14), talker->scale_q30),
                    EAAD_MAX_SAMPLE);
}

void eaad_gammatone_tick(gammatone *talker, const gammatone_bank *bank,
                         const audio_kernels *kernels, const int16_t samples[TICK_SAMPLES],
                         int32_t *levels, size_t n_levels) {
    int16_t terms_q14[AUDIO_LANES] = {0};
    int32_t sum_q14 =
        talker->exponent ? kernels->sum_bands(bank, talker->stages, samples, terms_q14) : 0;
    if (n_levels == 1)
        *levels = level_of(talker, sum_q14);
    else
        for (size_t band = 0; band < N_BANDS; band++)
            levels[band] = level_of(talker, terms_q14[band]);
}
