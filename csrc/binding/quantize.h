/* Python's floating-point arrays to the library's integers. Part of the extension, not the core.
 * Values round to the nearest, with halves away from zero, and saturate. */
#ifndef EAAD_QUANTIZE_H
#define EAAD_QUANTIZE_H

#include "edgeaad.h"

/* cdef begin */
enum { EAAD_COUNTS_PER_MICROVOLT = 64 };

typedef enum { EAAD_SINGLE = 4, EAAD_DOUBLE = 8 } eaad_precision; /* the bytes of a value */

/* A value that is not finite becomes EAAD_LOST_VALUE. The mask of a sample is EAAD_EEG_VALID if it
 * has any other, and else 0. */
void eaad_quantize_eeg(const void *microvolts, eaad_precision precision, size_t n_samples,
                       size_t n_channels, int32_t *counts, uint8_t *mask);

/* Envelopes come in any unit, so a talker's full scale is set well above their first value, and
 * grows to hold their peaks. At the start of a stream, all but `n_talkers` is 0. */
typedef struct {
    size_t n_talkers; /* EAAD_MAX_TALKERS at most */
    size_t n_spikes;
    double full_scale[128], counts_per_unit[128]; /* each talker's, over and over, to vectorise */
} eaad_envelope_scale;

/* Adds EAAD_AUDIO_VALID where all are finite. A few samples far beyond full scale count as lost. */
void eaad_quantize_envelopes(eaad_envelope_scale *scale, const void *envelopes,
                             eaad_precision precision, size_t n_samples, int32_t *counts,
                             uint8_t *mask);

/* Full scale is 1, and NaN becomes silence. */
void eaad_quantize_audio(const float *audio, size_t n_values, int16_t *audio_q15);

/* Quantizes for `eaad_engine_process`, in pieces that stay in the cache. `envelopes` may be NULL.
 */
void eaad_quantize_into_engine(eaad_engine *engine, const void *microvolts,
                               eaad_precision eeg_precision, size_t n_samples, size_t n_channels,
                               eaad_envelope_scale *scale, const void *envelopes,
                               eaad_precision envelope_precision, eaad_decision *decisions);
/* cdef end */

#endif
