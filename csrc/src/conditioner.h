#ifndef EAAD_CONDITIONER_H
#define EAAD_CONDITIONER_H

#include "band_filter.h"
#include "delay_line.h"
#include "health.h"
#include "leveller.h"
#include "resampler.h"

enum { MAX_GROUPS = 1 + EAAD_MAX_TALKERS };

/* Columns that come, go and are scaled together: the EEG, or one talker's envelopes. */
typedef struct {
    size_t first, n;
    uint8_t valid_bit;
    uint32_t n_lost;   /* input samples in a row, counted as far as a gap */
    uint32_t n_still;  /* input samples since any column changed, counted as far as a second */
    uint32_t settling; /* output samples until the filters have got over a start */
} column_group;

typedef struct {
    band_filter filter;
    leveller levellers[MAX_GROUPS];
} conditioner_band;

struct eaad_conditioner {
    const eeg_kernels *kernels;
    size_t n_channels, n_talkers, n_envelopes, n_bands;
    uint32_t gap_samples, hum_samples, still_samples;
    column_group groups[MAX_GROUPS];
    delay_line eeg_delay, audio_delay;
    resampler resampler;
    health health;
    conditioner_band *bands;
    int32_t *offsets, *resampled, *filtered; /* a row each */
    int32_t unwatched[EAAD_MAX_FEATURES];    /* takes the envelopes' changes, which nobody reads */
};

eaad_status eaad_conditioner_check(const eaad_conditioner_config *config);
eaad_conditioner eaad_conditioner_lay_out(arena *a, const eaad_conditioner_config *config);
/* The next sample is a start. */
void eaad_conditioner_break(eaad_conditioner *c);
/* `eaad_conditioner_process` for one sample; true if it gave a row. */
bool eaad_conditioner_step(eaad_conditioner *c, const int32_t *eeg, const int32_t *envelopes,
                           uint8_t mask, int16_t *row, uint8_t *row_mask);

static inline uint8_t mask_at(const uint8_t *mask, size_t t) {
    return mask ? mask[t] : EAAD_EEG_VALID | EAAD_AUDIO_VALID;
}

#endif
