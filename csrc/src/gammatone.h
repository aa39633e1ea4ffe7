/* The gammatone bank and the power law, in block floating point: the filters run on 16 bits, and
 * one exponent per talker follows the audio's peak, so quiet speech is as precise as loud. */
#ifndef EAAD_GAMMATONE_H
#define EAAD_GAMMATONE_H

#include "audio/kernels.h"

/* One talker's state; all zero at rest. */
typedef struct {
    complex_bands stages[GAMMATONE_ORDER];
    int32_t peak_q29;
    int32_t exponent;  /* the stages count in units of 2^exponent of Q29; 0 only at rest */
    int32_t scale_q30; /* undoes the exponent after the power law */
} gammatone;

void eaad_gammatone_design(gammatone_bank *bank);

/* Lets the exponent follow a tick of audio, and gives that in the stages' unit, unless at rest. */
void eaad_gammatone_scale(gammatone *talker, const int32_t audio_q29[TICK_SAMPLES],
                          int16_t samples[TICK_SAMPLES]);

/* The envelope over the tick just scaled, 0 to EAAD_MAX_SAMPLE: `n_levels` is 1 for the bands' sum,
 * or N_BANDS for each. */
void eaad_gammatone_tick(gammatone *talker, const gammatone_bank *bank,
                         const audio_kernels *kernels, const int16_t samples[TICK_SAMPLES],
                         int32_t *levels, size_t n_levels);

#endif
