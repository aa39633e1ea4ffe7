#include "intake.h"

#include "fixed.h"

enum {
    LONGEST_BRIDGE_MS = 64, /* a shorter loss is bridged */
    HUM_PERIOD_MS = 200     /* whole cycles of 50 and of 60 Hz */
};

intake *eaad_intake_lay_out(arena *a, const eaad_conditioner_config *config) {
    size_t n_features = intake_features(config), width = intake_width(config);
    intake in = {.kernels = eaad_eeg_kernels(config->isa),
                 .n_talkers = config->n_talkers,
                 .gap_samples = config->fs_mhz * LONGEST_BRIDGE_MS / 1000000 + 1,
                 .hum_samples = (config->fs_mhz * HUM_PERIOD_MS + 500000) / 1000000,
                 .still_samples = config->fs_mhz / 1000};
    in.groups[0] = (column_group){.n = config->n_channels, .valid_bit = EAAD_EEG_VALID};
    for (size_t k = 0; k < in.n_talkers; k++)
        in.groups[1 + k] = (column_group){.first = config->n_channels + k * n_features,
                                          .n = n_features,
                                          .valid_bit = EAAD_AUDIO_VALID};
    eaad_intake_break(&in);

    int64_t delay_ms = in.n_talkers ? config->front_end.delay_ms : 0;
    size_t delay = (size_t)((abs64(delay_ms) * config->fs_mhz + 500000) / 1000000);
    in.eeg_delay = delay_line_lay_out(a, config->n_channels, delay_ms < 0 ? delay : 0);
    in.audio_delay = delay_line_lay_out(a, in.n_talkers * n_features, delay_ms > 0 ? delay : 0);
    in.resampler = eaad_resampler_lay_out(a, config->fs_mhz, config->front_end.rate_hz, width);
    in.offsets = arena_take(a, width * sizeof *in.offsets);
    in.changes = arena_take(a, width * sizeof *in.changes);
    in.resampled = arena_take(a, width * sizeof *in.resampled);
    return arena_copy(a, &in, sizeof in);
}

bool eaad_intake_serves_both(const eaad_conditioner_config *a, const eaad_conditioner_config *b) {
    return a->front_end.rate_hz == b->front_end.rate_hz &&
           a->front_end.delay_ms == b->front_end.delay_ms && a->n_talkers == b->n_talkers &&
           intake_features(a) == intake_features(b);
}

void eaad_intake_break(intake *in) {
    for (size_t g = 0; g <= in->n_talkers; g++) in->groups[g].n_lost = in->gap_samples;
    delay_line_empty(&in->eeg_delay);
    delay_line_empty(&in->audio_delay);
}

/* At the start and after a gap the first sample becomes the offset, so the filters see no step. */
static void restart(intake *in, column_group *group, const int32_t *samples) {
    for (size_t i = 0; i < group->n; i++)
        in->offsets[group->first + i] =
            samples[i] == EAAD_LOST_VALUE ? 0 : clamp32(samples[i], EAAD_MAX_SAMPLE);
    eaad_resampler_clear(&in->resampler, group->first, group->n);
    group->n_still = in->still_samples;
    group->restarted = true;
}

/* An envelope is held. In EEG that would turn mains hum, often a hundred times the signal, into a
 * spike, so it takes the step that it took one period of the hum ago. */
static void bridge(const intake *in, const column_group *group, int32_t *out) {
    size_t width = in->resampler.width;
    const int32_t *before = out - width, *then = out - in->hum_samples * width;
    bool hums = group->valid_bit == EAAD_EEG_VALID && is_present(in, group);
    for (size_t i = 0; i < group->n; i++)
        out[i] = clamp32(before[i] + (hums ? then[i] - (then - width)[i] : 0), EAAD_MAX_SAMPLE);
}

/* `samples` is NULL if they were lost. */
static inline void take(intake *in, column_group *group, const int32_t *samples, int32_t *row) {
    int32_t *out = row + group->first, *changes = in->changes + group->first;
    const int32_t *before = out - in->resampler.width, *offsets = in->offsets + group->first;
    if (!samples) {
        group->n_lost += is_present(in, group);
        bridge(in, group, out);
        return;
    }
    if (!is_present(in, group)) restart(in, group, samples);
    group->n_lost = 0;
    bool moved =
        group->n == 1 /* not worth a call */
            ? remove_offset(out, *samples, *offsets, *before, changes) != 0
            : in->kernels->remove_offsets(out, samples, offsets, before, changes, group->n);
    group->n_still = moved ? 0 : group->n_still + (group->n_still < in->still_samples);
}

void eaad_intake_step(intake *in, const int32_t *eeg, const int32_t *envelopes, uint8_t mask) {
    if (in->has_output) {
        memset(in->changes, 0, in->resampler.width * sizeof *in->changes);
        for (size_t g = 0; g < MAX_GROUPS; g++) in->groups[g].restarted = false;
    }
    eeg = delay_line_step(&in->eeg_delay, mask & EAAD_EEG_VALID ? eeg : NULL);
    envelopes = delay_line_step(&in->audio_delay, mask & EAAD_AUDIO_VALID ? envelopes : NULL);
    int32_t *row = eaad_resampler_next_row(&in->resampler);
    take(in, &in->groups[0], eeg, row);
    for (size_t k = 0; k < in->n_talkers; k++)
        take(in, &in->groups[1 + k], envelopes ? envelopes + k * in->groups[1].n : NULL, row);
    in->swings = row;
    in->has_output = eaad_resampler_step(&in->resampler, in->kernels, in->resampled);
}
