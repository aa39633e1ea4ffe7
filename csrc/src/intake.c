#include "intake.h"

#include "fixed.h"

enum {
    LONGEST_BRIDGE_MS = 64, /* a shorter loss is bridged */
    HUM_PERIOD_MS = 200     /* whole cycles of 50 and of 60 Hz */
};

intake *eaad_intake_lay_out(arena *a, const eaad_conditioner_config *config) {
    size_t n_envelopes = intake_envelopes(config), width = intake_width(config);
    intake in = {
        .kernels = eaad_eeg_kernels(config->isa),
        .gap_samples = config->fs_mhz * LONGEST_BRIDGE_MS / 1000000 + 1,
        .hum_samples = (config->fs_mhz * HUM_PERIOD_MS + 500000) / 1000000,
        .eeg = {.n = config->n_channels, .valid_bit = EAAD_EEG_VALID},
        .audio = {.first = config->n_channels, .n = n_envelopes, .valid_bit = EAAD_AUDIO_VALID}};
    eaad_intake_break(&in);

    int64_t delay_ms = n_envelopes ? config->front_end.delay_ms : 0;
    size_t delay = (size_t)((abs64(delay_ms) * config->fs_mhz + 500000) / 1000000);
    in.eeg.delay = delay_line_lay_out(a, in.eeg.n, delay_ms < 0 ? delay : 0);
    in.audio.delay = delay_line_lay_out(a, in.audio.n, delay_ms > 0 ? delay : 0);
    in.resampler = eaad_resampler_lay_out(a, config->fs_mhz, config->front_end.rate_hz, width);
    in.offsets = arena_take(a, width * sizeof *in.offsets);
    in.changes = arena_take(a, width * sizeof *in.changes);
    in.resampled = arena_take(a, 2 * width * sizeof *in.resampled);
    return arena_copy(a, &in, sizeof in);
}

bool eaad_intake_serves_both(const eaad_conditioner_config *a, const eaad_conditioner_config *b) {
    return a->fs_mhz == b->fs_mhz && a->n_channels == b->n_channels &&
           a->front_end.rate_hz == b->front_end.rate_hz &&
           a->front_end.delay_ms == b->front_end.delay_ms && a->n_talkers == b->n_talkers &&
           envelopes_per_talker(a->n_features) == envelopes_per_talker(b->n_features);
}

void eaad_intake_break(intake *in) {
    in->eeg.n_lost = in->audio.n_lost = in->gap_samples;
    delay_line_empty(&in->eeg.delay);
    delay_line_empty(&in->audio.delay);
}

/* At the start and after a gap the first sample becomes the offset, so the filters see no step. */
static void restart(intake *in, intake_side *side, const int32_t *samples) {
    for (size_t i = 0; i < side->n; i++) {
        in->offsets[side->first + i] =
            samples[i] == EAAD_LOST_VALUE ? 0 : clamp32(samples[i], EAAD_MAX_SAMPLE);
        in->changes[side->first + i] = 0;
    }
    eaad_resampler_clear(&in->resampler, side->first, side->n);
    side->restarted = true;
}

/* An envelope is held. In EEG that would turn mains hum, often a hundred times the signal, into a
 * spike, so it takes the step that it took one period of the hum ago. */
static void bridge(const intake *in, intake_side *side, int32_t *row) {
    size_t width = in->resampler.width;
    const int32_t *before = row - width;
    const int32_t *then = resampler_earlier(&in->resampler, row, in->hum_samples);
    side->n_lost += is_present(in, side);
    bool hums = side == &in->eeg && is_present(in, side);
    for (size_t i = side->first; i < side->first + side->n; i++)
        row[i] = clamp32(before[i] + (hums ? then[i] - (then - width)[i] : 0), EAAD_MAX_SAMPLE);
}

/* The kernel's `remove_offsets`, on one of too few columns to fill a vector. */
static inline void remove_offset(int32_t *column, size_t width, const int32_t *samples,
                                 size_t stride, size_t n_rows, int32_t offset, int32_t *changes) {
    int32_t last = *(column - width), changed = *changes;
    int32_t lowest = (offset > 0 ? offset : 0) - EAAD_MAX_SAMPLE;
    int32_t highest = (offset < 0 ? offset : 0) + EAAD_MAX_SAMPLE;
    for (size_t t = 0; t < n_rows; t++) {
        int32_t sample = samples[t * stride];
        if ((uint32_t)sample - (uint32_t)lowest > (uint32_t)(highest - lowest))
            sample = sample == EAAD_LOST_VALUE ? last + offset : sample < 0 ? lowest : highest;
        changed |= (sample - offset) ^ last;
        column[t * width] = last = sample - offset;
    }
    *changes = changed;
}

static inline void take_run(intake *in, intake_side *side, const int32_t *samples, size_t n,
                            int32_t *rows) {
    if (!is_present(in, side)) restart(in, side, samples);
    side->n_lost = 0;
    size_t width = in->resampler.width, first = side->first;
    if (side->n >= OCTET)
        in->kernels->remove_offsets(rows + first, width, samples, side->n, n, in->offsets + first,
                                    in->changes + first);
    else
        for (size_t i = first; i < first + side->n; i++)
            remove_offset(rows + i, width, samples + i - first, side->n, n, in->offsets[i],
                          in->changes + i);
}

/* `samples` is NULL if the stream has none. */
static void take_singly(intake *in, intake_side *side, const int32_t *samples, const stream *s,
                        size_t first, size_t n) {
    int32_t *row = resampler_next_rows(&in->resampler);
    for (size_t t = first; t < first + n; t++, row += in->resampler.width) {
        bool valid = samples && mask_at(s, t) & side->valid_bit;
        const int32_t *sample = delay_line_step(&side->delay, valid ? samples + t * side->n : NULL);
        if (sample)
            take_run(in, side, sample, 1, row);
        else
            bridge(in, side, row);
    }
}

/* `common` has the bits that are set in every sample's mask. */
static inline void take_side(intake *in, intake_side *side, const int32_t *samples, const stream *s,
                             size_t first, size_t n, uint8_t common) {
    if (samples && common & side->valid_bit && side->delay.n_slots == 0)
        take_run(in, side, samples + first * side->n, n, resampler_next_rows(&in->resampler));
    else
        take_singly(in, side, samples, s, first, n);
}

void eaad_intake_take(intake *in, const stream *s, size_t first, size_t n) {
    resampler *r = &in->resampler;
    if (in->has_output) {
        memset(in->changes, 0, r->width * sizeof *in->changes);
        in->eeg.restarted = in->audio.restarted = false;
    }
    uint8_t common = UINT8_MAX;
    for (size_t t = first; s->mask && t < first + n; t++) common &= s->mask[t];
    for (size_t run; n > 0; first += run, n -= run) {
        run = n < r->capacity - r->n_rows ? n : r->capacity - r->n_rows;
        take_side(in, &in->eeg, s->eeg, s, first, run, common);
        if (in->audio.n) take_side(in, &in->audio, s->envelopes, s, first, run, common);
        in->swings = resampler_next_rows(r) + (run - 1) * r->width;
        in->has_output = eaad_resampler_advance(r, in->kernels, run, in->resampled);
    }
}
