/* The audio path's inner loops, and the data they work on. Each call covers one tick: 1 ms of one
 * talker, which is 8 samples at the filter bank's rate. */
#ifndef EAAD_AUDIO_KERNELS_H
#define EAAD_AUDIO_KERNELS_H

#include <stddef.h>
#include <stdint.h>

enum {
    BANK_FS_HZ = 8000,
    TICK_HZ = 1000,
    TICK_SAMPLES = BANK_FS_HZ / TICK_HZ,
    N_BANDS = 15,
    AUDIO_LANES = 16, /* of the widest vector; the bands leave one idle */
    GAMMATONE_ORDER = 4
};

/* A polyphase low-pass filter from the audio's rate to the bank's. */
typedef struct {
    int16_t *taps_q14; /* [n_phases][n_taps], oldest frame first */
    uint32_t n_phases;
    uint32_t n_taps;   /* a multiple of AUDIO_LANES */
    uint32_t step_q16; /* frames from one output to the next */
} downsampler;

typedef struct {
    int16_t re[AUDIO_LANES], im[AUDIO_LANES];
} complex_bands;

/* A band is four equal stages y = pole * y + gain * x in a row, with gain = 1 - |pole|. */
typedef struct {
    complex_bands pole_q15;
    int16_t gain_q15[AUDIO_LANES];
} gammatone_bank;

typedef struct {
    /* Filters the windows that begin `start_q16`, and then each a step further, into `audio_q15`.
     * Overflow: none. The magnitudes of a phase's taps sum to under 4. */
    void (*downsample)(const downsampler *filter, const int16_t *audio_q15, uint32_t start_q16,
                       int32_t out_q29[TICK_SAMPLES]);
    /* Advances `stages` and returns the sum over bands of (mean |re|)^0.6 at the last stage, in Q14
     * for Q15 samples. Overflow: none while the stages stay under 2^15, which the caller ensures.
     * `terms` gets each band's part of the sum. */
    int32_t (*sum_bands)(const gammatone_bank *bank, complex_bands stages[GAMMATONE_ORDER],
                         const int16_t samples[TICK_SAMPLES], int16_t terms[AUDIO_LANES]);
} audio_kernels;

extern const audio_kernels eaad_audio_portable, eaad_audio_neon, eaad_audio_avx2;

#endif
