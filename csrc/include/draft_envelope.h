#ifndef EAAD_DRAFT_ENVELOPE_H
#define EAAD_DRAFT_ENVELOPE_H

#include "edgeaad.h"
/* cdef begin */

/* ---- Envelope: each talker's audio to what the cortex follows, at the EEG's rate --------------
 *
 * The envelope of Biesmans et al. (2017): audio at 8 kHz passes through 15 fourth-order gammatone
 * filters, 1.5 ERB apart from 179 to 3703 Hz, and the envelope is the sum of |band|^0.6.
 * It departs from that definition in two ways:
 *   - Each |band| is averaged over 1 ms before the power is taken, which reads a few percent high.
 *   - It is causal: later by each filter's own delay (1 to 10 ms), and by 1.75 ms for resampling
 *     and that average. */

enum {
    EAAD_MIN_AUDIO_FS_HZ = 8000,
    EAAD_MAX_AUDIO_FS_HZ = 96000,
    EAAD_ENVELOPE_ONE = 2097152 /* 2^21: what one band adds while it stands at full scale */
};

typedef struct eaad_envelope eaad_envelope;

typedef struct {
    uint32_t audio_fs_hz; /* 8000 to 96000, else EAAD_E_AUDIO_FS */
    uint32_t fs_mhz;      /* of the envelopes: 64 to 2048 Hz, else EAAD_E_FS */
    uint32_t n_talkers;   /* 1 to 4, else EAAD_E_TALKERS */
    eaad_isa isa;
} eaad_envelope_config;

/* Under 16 KiB for every configuration. */
EAAD_API size_t eaad_envelope_size(const eaad_envelope_config *config);
EAAD_API eaad_status eaad_envelope_init(eaad_envelope **out, void *mem, size_t mem_bytes,
                                        const eaad_envelope_config *config);

/* How many samples the next `n_frames` will yield: at most 1 + n_frames * fs / audio_fs. */
EAAD_API size_t eaad_envelope_count(const eaad_envelope *env, size_t n_frames);

/* Takes audio_q15[n_frames][n_talkers], writes envelopes[count][n_talkers] and returns the count.
 * Sample i is a triangular average from time (i - 1) / fs to (i + 1) / fs, and is written as soon
 * as the audio reaches its end, so the first m frames yield floor(m * fs / audio_fs) samples.
 * Range: 0 to EAAD_MAX_SAMPLE. Full-scale noise reads about 6 * EAAD_ENVELOPE_ONE, and digital
 * silence reads exactly 0 within 0.6 s. Overflow: none, for any input. */
EAAD_API size_t eaad_envelope_process(eaad_envelope *env, const int16_t *audio_q15, size_t n_frames,
                                      int32_t *envelopes);

/* cdef end */
#endif
