/* Python's floating-point arrays to the library's integers. Part of the extension, not the core. */
#ifndef EAAD_QUANTIZE_H
#define EAAD_QUANTIZE_H

#include "edgeaad.h"

/* cdef begin */
enum { EAAD_COUNTS_PER_MICROVOLT = 64 };

/* Sets EAAD_EEG_VALID in the mask of each sample with a finite value; others become
 * EAAD_LOST_VALUE. */
void eaad_quantize_eeg(const double *microvolts, size_t n_samples, size_t n_channels,
                       int32_t *counts, uint8_t *mask);

/* The same counts, sooner. False, and they mean nothing, if a value is lost or would saturate. */
bool eaad_quantize_usual_eeg(const float *microvolts, size_t n_values, int32_t *counts);

/* Sets EAAD_AUDIO_VALID where all are finite. Envelopes come in any unit, so
 * `full_scale[n_talkers]`, zero at the start of a stream, is set well above a talker's first value
 * and grows to hold its peaks. A few samples far beyond it count as lost; `n_spikes` starts at 0.
 */
void eaad_quantize_envelopes(const double *envelopes, size_t n_samples, size_t n_talkers,
                             double *full_scale, uint32_t *n_spikes, int32_t *counts,
                             uint8_t *mask);

/* Full scale is 1; louder samples saturate, and NaN becomes silence. */
void eaad_quantize_audio(const float *audio, size_t n_values, int16_t *audio_q15);
/* cdef end */

#endif
