#include "quantize.h"

#include <math.h>
#include <string.h>

enum { FIRST_VALUE_HEADROOM = 64, SPIKE_RATIO = 64, LONGEST_SPIKE = 4 };

/* Rounds to the nearest and saturates; NaN gives 0. Free of branches and calls, to vectorise. */
static inline int32_t to_count(double x, double limit) {
    x = x == x ? x : 0;
    x = x < limit ? x : limit;
    x = x > -limit ? x : -limit;
    return (int32_t)(x + copysign(0.5, x));
}

/* Only the exponent of an infinity or a NaN carries into the sign bit. This form vectorises. */
static bool all_finite(const double *row, size_t n) {
    uint64_t carries = 0, bits;
    for (size_t i = 0; i < n; i++) {
        memcpy(&bits, row + i, sizeof bits);
        carries |= (bits & UINT64_C(0x7ff) << 52) + (UINT64_C(1) << 52);
    }
    return carries >> 63 == 0;
}

void eaad_quantize_eeg(const double *microvolts, size_t n_samples, size_t n_channels,
                       int32_t *counts, uint8_t *mask) {
    for (size_t i = 0; i < n_samples * n_channels; i++)
        counts[i] = to_count(microvolts[i] * EAAD_COUNTS_PER_MICROVOLT, EAAD_MAX_SAMPLE);
    for (size_t t = 0; t < n_samples; t++, microvolts += n_channels, counts += n_channels) {
        size_t n_lost = 0;
        if (!all_finite(microvolts, n_channels))
            for (size_t c = 0; c < n_channels; c++)
                if (!isfinite(microvolts[c])) counts[c] = EAAD_LOST_VALUE, n_lost++;
        if (n_lost < n_channels) mask[t] |= EAAD_EEG_VALID;
    }
}

bool eaad_quantize_usual_eeg(const float *microvolts, size_t n_values, int32_t *counts) {
    int32_t any_outside = 0;
    for (size_t i = 0; i < n_values; i++) {
        float x = microvolts[i] * EAAD_COUNTS_PER_MICROVOLT;
        int32_t outside = !(fabsf(x) < EAAD_MAX_SAMPLE + 1);
        any_outside |= outside;
        x = outside ? 0 : x;
        counts[i] = (int32_t)(2 * x) - (int32_t)x; /* adding a half to a float might round */
    }
    return !any_outside;
}

/* The scale never falls, so one wild value would leave no bits for all that follows. */
static bool is_spike(const double *envelopes, const double *full_scale, size_t n_talkers) {
    bool any = false;
    for (size_t k = 0; k < n_talkers; k++)
        any |= full_scale[k] > 0 && fabs(envelopes[k]) > SPIKE_RATIO * full_scale[k];
    return any;
}

void eaad_quantize_envelopes(const double *envelopes, size_t n_samples, size_t n_talkers,
                             double *full_scale, uint32_t *n_spikes, int32_t *counts,
                             uint8_t *mask) {
    for (size_t t = 0; t < n_samples; t++, envelopes += n_talkers, counts += n_talkers) {
        bool valid = all_finite(envelopes, n_talkers);
        *n_spikes = valid && is_spike(envelopes, full_scale, n_talkers) ? *n_spikes + 1 : 0;
        valid &= *n_spikes == 0 || *n_spikes > LONGEST_SPIKE;
        if (valid) mask[t] |= EAAD_AUDIO_VALID;
        for (size_t k = 0; k < n_talkers; k++) {
            double size = valid ? fabs(envelopes[k]) : 0;
            if (full_scale[k] == 0) full_scale[k] = size * FIRST_VALUE_HEADROOM;
            if (size > full_scale[k]) full_scale[k] = size;
            counts[k] = to_count(envelopes[k] / full_scale[k] * EAAD_MAX_SAMPLE, EAAD_MAX_SAMPLE);
        }
    }
}

void eaad_quantize_audio(const float *audio, size_t n_values, int16_t *audio_q15) {
    for (size_t i = 0; i < n_values; i++)
        audio_q15[i] = (int16_t)to_count(audio[i] * 32768.0, INT16_MAX);
}
