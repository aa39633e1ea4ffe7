#ifndef EAAD_CONDITIONER_H
#define EAAD_CONDITIONER_H

#include "band_filter.h"
#include "health.h"
#include "intake.h"
#include "leveller.h"

typedef struct {
    band_filter filter;
    leveller levellers[MAX_GROUPS];
} conditioner_band;

struct eaad_conditioner {
    const eeg_kernels *kernels;
    size_t n_channels, n_talkers, n_envelopes, n_bands;
    intake *intake;
    uint32_t settling[MAX_GROUPS]; /* rows until the filters have got over a start */
    health health;
    conditioner_band *bands;
    int32_t *filtered; /* a row */
};

eaad_status eaad_conditioner_check(const eaad_conditioner_config *config);
/* Whoever laid out the intake steps it. */
eaad_conditioner eaad_conditioner_lay_out(arena *a, const eaad_conditioner_config *config,
                                          intake *in);
/* Makes a row of the intake's output, and returns its mask. */
uint8_t eaad_conditioner_finish(eaad_conditioner *c, int16_t *row);

static inline uint8_t mask_at(const uint8_t *mask, size_t t) {
    return mask ? mask[t] : EAAD_EEG_VALID | EAAD_AUDIO_VALID;
}

#endif
