/* Designs the filter that takes audio of any rate to the gammatone bank's 8 kHz: a Hamming-windowed
 * sinc, 2 ms long, which is 6 dB down at 4 kHz and 50 dB down from 4.9 kHz. */
#ifndef EAAD_DOWNSAMPLER_H
#define EAAD_DOWNSAMPLER_H

#include "audio/kernels.h"

/* The filter's shape. The caller gives it n_phases * n_taps taps, then has them designed. */
downsampler eaad_downsampler_plan(uint32_t audio_fs_hz);
void eaad_downsampler_design(downsampler *filter);

#endif
