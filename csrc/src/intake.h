/* The first half of conditioning, at the input's rate: delay -> offset -> resampler. It is the
 * costly half, and knows nothing of bands, so conditioners at one working rate can share it. */
#ifndef EAAD_INTAKE_H
#define EAAD_INTAKE_H

#include "delay_line.h"
#include "resampler.h"

enum { MAX_GROUPS = 1 + EAAD_MAX_TALKERS };

/* Columns that come, go and are scaled together: the EEG, or one talker's envelopes. */
typedef struct {
    size_t first, n;
    uint8_t valid_bit;
    bool restarted;   /* since the output before the last */
    uint32_t n_lost;  /* input samples in a row, counted as far as a gap */
    uint32_t n_still; /* input samples since any column changed, counted as far as a second */
} column_group;

typedef struct {
    const eeg_kernels *kernels;
    size_t n_talkers;
    uint32_t gap_samples, hum_samples, still_samples;
    column_group groups[MAX_GROUPS];
    delay_line eeg_delay, audio_delay;
    resampler resampler;
    bool has_output;       /* from the last step */
    const int32_t *swings; /* the last input, less `offsets` */
    /* A row each. `changes` is not 0 where the input has, since the output before the last. */
    int32_t *offsets, *changes, *resampled;
} intake;

static inline size_t intake_features(const eaad_conditioner_config *config) {
    return config->n_features ? config->n_features : 1;
}

static inline size_t intake_width(const eaad_conditioner_config *config) {
    return round_up(config->n_channels + config->n_talkers * intake_features(config), OCTET);
}

/* NULL while measuring. */
intake *eaad_intake_lay_out(arena *a, const eaad_conditioner_config *config);
/* Whether one intake serves both, given that they take the same stream. */
bool eaad_intake_serves_both(const eaad_conditioner_config *a, const eaad_conditioner_config *b);
/* The next sample is a start. */
void eaad_intake_break(intake *in);
/* Takes one sample, and sets `has_output`. */
void eaad_intake_step(intake *in, const int32_t *eeg, const int32_t *envelopes, uint8_t mask);

static inline bool is_present(const intake *in, const column_group *group) {
    return group->n_lost < in->gap_samples;
}

static inline bool is_alive(const intake *in, const column_group *group) {
    return is_present(in, group) && group->n_still < in->still_samples;
}

#endif
