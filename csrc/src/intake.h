/* The first half of conditioning, at the input's rate: delay -> offset -> resampler. It is the
 * costly half, and knows nothing of bands, so conditioners at one working rate can share it. */
#ifndef EAAD_INTAKE_H
#define EAAD_INTAKE_H

#include "delay_line.h"
#include "resampler.h"
#include "stream.h"

/* Columns that come and go together: the EEG, or all the envelopes. */
typedef struct {
    size_t first, n;
    uint8_t valid_bit;
    delay_line delay;
    bool restarted;  /* since the output before the last */
    uint32_t n_lost; /* input samples in a row, counted as far as a gap */
} intake_side;

typedef struct {
    const eeg_kernels *kernels;
    uint32_t gap_samples, hum_samples;
    intake_side eeg, audio;
    resampler resampler;
    bool has_output;       /* from the last samples taken */
    const int32_t *swings; /* the last input, less `offsets` */
    /* A row each. `changes` is not 0 where the input has, since the output before the last. */
    int32_t *offsets, *changes, *resampled;
} intake;

static inline size_t intake_envelopes(const eaad_conditioner_config *config) {
    return config->n_talkers * envelopes_per_talker(config->n_features);
}

static inline size_t intake_width(const eaad_conditioner_config *config) {
    return round_up(config->n_channels + intake_envelopes(config), OCTET);
}

/* NULL while measuring. */
intake *eaad_intake_lay_out(arena *a, const eaad_conditioner_config *config);
bool eaad_intake_serves_both(const eaad_conditioner_config *a, const eaad_conditioner_config *b);
/* The next sample is a start. */
void eaad_intake_break(intake *in);

/* How many of `n` samples it can take at once. An output can only come after the last of them. */
static inline size_t intake_room(const intake *in, size_t n) {
    return n < in->resampler.n_until_output ? n : in->resampler.n_until_output;
}

/* Takes `n` samples from `first` on, and sets `has_output`. */
void eaad_intake_take(intake *in, const stream *s, size_t first, size_t n);

static inline bool is_present(const intake *in, const intake_side *side) {
    return side->n_lost < in->gap_samples;
}

#endif
