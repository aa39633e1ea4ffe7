/* Input samples, as the C API takes them, and the limits of their shape. */
#ifndef EAAD_STREAM_H
#define EAAD_STREAM_H

#include "edgeaad.h"

typedef struct {
    const int32_t *eeg, *envelopes;
    const uint8_t *mask;
} stream;

static inline uint8_t mask_at(const stream *s, size_t t) {
    return s->mask ? s->mask[t] : EAAD_EEG_VALID | EAAD_AUDIO_VALID;
}

static inline bool is_valid_channel_count(size_t n) { return n >= 1 && n <= EAAD_MAX_CHANNELS; }

static inline bool is_valid_fs(uint32_t fs_mhz) {
    return fs_mhz >= 1000 * EAAD_MIN_FS_HZ && fs_mhz <= 1000 * EAAD_MAX_FS_HZ;
}

/* A configuration may leave its number of features at 0. */
static inline size_t envelopes_per_talker(uint32_t n_features) {
    return n_features ? n_features : 1;
}

#endif
