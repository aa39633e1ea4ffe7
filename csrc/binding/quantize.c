/* Each run of samples is first taken for usual, in a loop that vectorises. One that turns out to
 * hold a value that is lost, or at full scale, is done again a value at a time. */
#include "quantize.h"

#include <float.h>
#include <math.h>
#include <string.h>

enum { FIRST_VALUE_HEADROOM = 64, SPIKE_RATIO = 64, LONGEST_SPIKE = 4 };
enum { RUN = 32, PIECE = 128 }; /* samples */
enum { MAX_MICROVOLTS = EAAD_MAX_SAMPLE / EAAD_COUNTS_PER_MICROVOLT };

static size_t least(size_t a, size_t b) { return a < b ? a : b; }

static const void *skipped(const void *values, eaad_precision precision, size_t n) {
    return (const char *)values + n * precision;
}

static inline double value_at(const void *values, eaad_precision precision, size_t i) {
    return precision == EAAD_SINGLE ? ((const float *)values)[i] : ((const double *)values)[i];
}

static inline int32_t rounded(double x) { return (int32_t)(x + copysign(0.5, x)); }

/* A whole half would carry the float next below 0.5 up to 1. */
static inline int32_t rounded_single(float x) {
    return (int32_t)(x + copysignf(0x1.fffffep-2f, x));
}

static int32_t saturated(double x) {
    return isnan(x) ? 0 : rounded(fabs(x) < EAAD_MAX_SAMPLE ? x : copysign(EAAD_MAX_SAMPLE, x));
}

/* Magnitudes are in the order of their bits, with NaN last. The sign bit of a difference of these
 * is a comparison that SSE2 can vectorise. */
static inline uint64_t magnitude_bits(double x) {
    uint64_t bits;
    memcpy(&bits, &x, sizeof bits);
    return bits & INT64_MAX;
}

static bool usual_doubles(const double *microvolts, size_t n, int32_t *counts) {
    uint64_t below = UINT64_MAX, limit = magnitude_bits(MAX_MICROVOLTS);
    for (size_t i = 0; i < n; i++) below &= magnitude_bits(microvolts[i]) - limit;
    if (below >> 63 == 0) return false;
    for (size_t i = 0; i < n; i++) counts[i] = rounded(microvolts[i] * EAAD_COUNTS_PER_MICROVOLT);
    return true;
}

static bool usual_singles(const float *microvolts, size_t n, int32_t *counts) {
    int32_t all_below = -1;
    for (size_t i = 0; i < n; i++) {
        bool below = fabsf(microvolts[i]) < MAX_MICROVOLTS;
        all_below &= -below;
        counts[i] = rounded_single((below ? microvolts[i] : 0) * EAAD_COUNTS_PER_MICROVOLT);
    }
    return all_below;
}

static bool usual_eeg(const void *microvolts, eaad_precision precision, size_t n, int32_t *counts) {
    return precision == EAAD_SINGLE ? usual_singles(microvolts, n, counts)
                                    : usual_doubles(microvolts, n, counts);
}

/* Returns the sample's mask. */
static uint8_t unusual_eeg(const void *microvolts, eaad_precision precision, size_t n_channels,
                           int32_t *counts) {
    uint8_t mask = 0;
    for (size_t c = 0; c < n_channels; c++) {
        double x = value_at(microvolts, precision, c);
        counts[c] = isfinite(x) ? saturated(x * EAAD_COUNTS_PER_MICROVOLT) : EAAD_LOST_VALUE;
        if (isfinite(x)) mask = EAAD_EEG_VALID;
    }
    return mask;
}

void eaad_quantize_eeg(const void *microvolts, eaad_precision precision, size_t n_samples,
                       size_t n_channels, int32_t *counts, uint8_t *mask) {
    memset(mask, EAAD_EEG_VALID, n_samples);
    for (size_t start = 0; start < n_samples; start += RUN) {
        size_t n = least(n_samples - start, RUN), at = start * n_channels;
        if (usual_eeg(skipped(microvolts, precision, at), precision, n * n_channels, counts + at))
            continue;
        for (size_t t = start; t < start + n; t++, at += n_channels)
            mask[t] =
                unusual_eeg(skipped(microvolts, precision, at), precision, n_channels, counts + at);
    }
}

static bool usual_envelopes(const eaad_envelope_scale *scale, const void *envelopes,
                            eaad_precision precision, size_t n, int32_t *counts) {
    uint64_t below = UINT64_MAX;
    for (size_t i = 0; i < n; i++)
        below &= magnitude_bits(value_at(envelopes, precision, i)) -
                 magnitude_bits(scale->full_scale[i]);
    if (below >> 63 == 0) return false;
    for (size_t i = 0; i < n; i++)
        counts[i] = rounded(value_at(envelopes, precision, i) * scale->counts_per_unit[i]);
    return true;
}

static void set_full_scale(eaad_envelope_scale *scale, size_t talker, double size) {
    _Static_assert(sizeof scale->full_scale == RUN * EAAD_MAX_TALKERS * sizeof(double), "a run");
    double counts_per_unit = fmin(EAAD_MAX_SAMPLE / size, DBL_MAX);
    for (size_t i = talker; i < RUN * scale->n_talkers; i += scale->n_talkers)
        scale->full_scale[i] = size, scale->counts_per_unit[i] = counts_per_unit;
}

/* Returns what the sample adds to its mask. */
static uint8_t unusual_envelopes(eaad_envelope_scale *scale, const void *envelopes,
                                 eaad_precision precision, int32_t *counts) {
    const double *full_scale = scale->full_scale;
    bool valid = true, spike = false;
    for (size_t k = 0; k < scale->n_talkers; k++) {
        double size = fabs(value_at(envelopes, precision, k));
        valid &= isfinite(size) != 0;
        spike |= full_scale[k] > 0 && size > SPIKE_RATIO * full_scale[k];
    }
    /* The scale never falls, so one wild value would leave no bits for all that follows. */
    scale->n_spikes = valid && spike ? scale->n_spikes + 1 : 0;
    valid &= scale->n_spikes == 0 || scale->n_spikes > LONGEST_SPIKE;
    for (size_t k = 0; k < scale->n_talkers; k++) {
        double x = value_at(envelopes, precision, k), size = valid ? fabs(x) : 0;
        if (size > full_scale[k])
            set_full_scale(scale, k, full_scale[k] > 0 ? size : size * FIRST_VALUE_HEADROOM);
        counts[k] = saturated(x * scale->counts_per_unit[k]);
    }
    return valid ? EAAD_AUDIO_VALID : 0;
}

void eaad_quantize_envelopes(eaad_envelope_scale *scale, const void *envelopes,
                             eaad_precision precision, size_t n_samples, int32_t *counts,
                             uint8_t *mask) {
    size_t n_talkers = scale->n_talkers;
    for (size_t start = 0; start < n_samples; start += RUN) {
        size_t n = least(n_samples - start, RUN), at = start * n_talkers;
        const void *run = skipped(envelopes, precision, at);
        if (usual_envelopes(scale, run, precision, n * n_talkers, counts + at)) {
            for (size_t t = start; t < start + n; t++) mask[t] |= EAAD_AUDIO_VALID;
            scale->n_spikes = 0;
            continue;
        }
        for (size_t t = start; t < start + n; t++, at += n_talkers)
            mask[t] |=
                unusual_envelopes(scale, skipped(envelopes, precision, at), precision, counts + at);
    }
}

void eaad_quantize_audio(const float *audio, size_t n_values, int16_t *audio_q15) {
    for (size_t i = 0; i < n_values; i++) {
        float x = audio[i] * 32768, limit = isnan(x) ? 0 : copysignf(INT16_MAX, x);
        audio_q15[i] = (int16_t)rounded_single(fabsf(x) < INT16_MAX ? x : limit);
    }
}

void eaad_quantize_into_engine(eaad_engine *engine, const void *microvolts,
                               eaad_precision eeg_precision, size_t n_samples, size_t n_channels,
                               eaad_envelope_scale *scale, const void *envelopes,
                               eaad_precision envelope_precision, eaad_decision *decisions) {
    int32_t eeg[PIECE * EAAD_MAX_CHANNELS], heard[PIECE * EAAD_MAX_TALKERS];
    uint8_t mask[PIECE];
    for (size_t t = 0; t < n_samples; t += PIECE) {
        size_t n = least(n_samples - t, PIECE);
        const void *piece = skipped(microvolts, eeg_precision, t * n_channels);
        eaad_quantize_eeg(piece, eeg_precision, n, n_channels, eeg, mask);
        if (envelopes) {
            piece = skipped(envelopes, envelope_precision, t * scale->n_talkers);
            eaad_quantize_envelopes(scale, piece, envelope_precision, n, heard, mask);
        }
        size_t n_made =
            eaad_engine_process(engine, eeg, envelopes ? heard : NULL, mask, n, decisions);
        if (n_made) decisions += n_made;
    }
}
