/* delay -> offset -> resampler -> for each band: band-pass, hum notches -> health -> leveller -> 13
 * bits */
#include "conditioner.h"

enum {
    LONGEST_BRIDGE_MS = 64, /* a shorter loss is bridged */
    HUM_PERIOD_MS = 200,    /* whole cycles of 50 and of 60 Hz */
    SETTLING_SAMPLES = 12,
    NOISY_RATIO = 3,
    NOISY_RATIO_WITHOUT_AUDIO = 6 /* to a direction decoder, changes of power are the signal */
};

eaad_status eaad_conditioner_check(const eaad_conditioner_config *config) {
    if (config->n_channels < 1 || config->n_channels > EAAD_MAX_CHANNELS) return EAAD_E_CHANNELS;
    if (config->n_talkers > EAAD_MAX_TALKERS) return EAAD_E_TALKERS;
    if (config->n_features > EAAD_MAX_FEATURES) return EAAD_E_ARG;
    if (config->fs_mhz < 1000 * EAAD_MIN_FS_HZ || config->fs_mhz > 1000 * EAAD_MAX_FS_HZ)
        return EAAD_E_FS;
    if (!eaad_isa_available(config->isa)) return EAAD_E_ISA;
    return eaad_front_end_check(&config->front_end);
}

void eaad_conditioner_break(eaad_conditioner *c) {
    for (size_t g = 0; g <= c->n_talkers; g++) c->groups[g].n_lost = c->gap_samples;
    delay_line_empty(&c->eeg_delay);
    delay_line_empty(&c->audio_delay);
}

eaad_conditioner eaad_conditioner_lay_out(arena *a, const eaad_conditioner_config *config) {
    size_t n_features = config->n_features ? config->n_features : 1;
    size_t width = round_up(config->n_channels + config->n_talkers * n_features, OCTET);
    eaad_conditioner c = {.kernels = eaad_eeg_kernels(config->isa),
                          .n_channels = config->n_channels,
                          .n_talkers = config->n_talkers,
                          .n_envelopes = config->n_talkers * n_features,
                          .n_bands = config->front_end.n_bands,
                          .gap_samples = config->fs_mhz * LONGEST_BRIDGE_MS / 1000000 + 1,
                          .hum_samples = (config->fs_mhz * HUM_PERIOD_MS + 500000) / 1000000,
                          .still_samples = config->fs_mhz / 1000};
    c.groups[0] = (column_group){.n = c.n_channels, .valid_bit = EAAD_EEG_VALID};
    for (size_t k = 0; k < c.n_talkers; k++)
        c.groups[1 + k] = (column_group){
            .first = c.n_channels + k * n_features, .n = n_features, .valid_bit = EAAD_AUDIO_VALID};
    eaad_conditioner_break(&c);

    int64_t delay_ms = c.n_talkers ? config->front_end.delay_ms : 0;
    size_t delay = (size_t)((abs64(delay_ms) * config->fs_mhz + 500000) / 1000000);
    c.eeg_delay = delay_line_lay_out(a, c.n_channels, delay_ms < 0 ? delay : 0);
    c.audio_delay = delay_line_lay_out(a, c.n_envelopes, delay_ms > 0 ? delay : 0);
    c.health = eaad_health_lay_out(a, c.n_channels, config->front_end.rate_hz,
                                   c.n_talkers ? NOISY_RATIO : NOISY_RATIO_WITHOUT_AUDIO);
    c.resampler = eaad_resampler_lay_out(a, config->fs_mhz, config->front_end.rate_hz, width);
    c.offsets = arena_take(a, width * sizeof *c.offsets);
    c.resampled = arena_take(a, width * sizeof *c.resampled);
    c.filtered = arena_take(a, width * sizeof *c.filtered);
    c.bands = arena_take(a, c.n_bands * sizeof *c.bands);
    for (size_t band = 0; band < c.n_bands; band++) {
        band_filter filter = eaad_band_filter_lay_out(a, config, band, width);
        if (c.bands) c.bands[band].filter = filter;
    }
    return c;
}

size_t eaad_conditioner_size(const eaad_conditioner_config *config) {
    if (eaad_conditioner_check(config) != EAAD_OK) return 0;
    arena a = {.used = sizeof(eaad_conditioner)};
    eaad_conditioner_lay_out(&a, config);
    return arena_size(&a);
}

eaad_status eaad_conditioner_init(eaad_conditioner **out, void *mem, size_t mem_bytes,
                                  const eaad_conditioner_config *config) {
    arena a;
    eaad_status status = eaad_conditioner_check(config);
    if (status == EAAD_OK) status = arena_open(&a, mem, mem_bytes, eaad_conditioner_size(config));
    if (status != EAAD_OK) return status;
    *out = arena_take(&a, sizeof **out);
    **out = eaad_conditioner_lay_out(&a, config);
    return EAAD_OK;
}

/* At the start and after a gap the first sample becomes the offset, so the filters see no step. */
static void restart(eaad_conditioner *c, column_group *group, const int32_t *samples) {
    for (size_t i = 0; i < group->n; i++)
        c->offsets[group->first + i] =
            samples[i] == EAAD_LOST_VALUE ? 0 : clamp32(samples[i], EAAD_MAX_SAMPLE);
    eaad_resampler_clear(&c->resampler, group->first, group->n);
    for (size_t band = 0; band < c->n_bands; band++)
        eaad_band_filter_clear(&c->bands[band].filter, group->first, group->n);
    group->n_still = c->still_samples;
    group->settling = SETTLING_SAMPLES;
}

/* An envelope is held. In EEG that would turn mains hum, often a hundred times the signal, into a
 * spike, so it takes the step that it took one period of the hum ago. */
static void bridge(const eaad_conditioner *c, const column_group *group, int32_t *out) {
    size_t width = c->resampler.width;
    const int32_t *before = out - width, *then = out - c->hum_samples * width;
    bool hums = group->valid_bit == EAAD_EEG_VALID && group->n_lost < c->gap_samples;
    for (size_t i = 0; i < group->n; i++)
        out[i] = clamp32(before[i] + (hums ? then[i] - (then - width)[i] : 0), EAAD_MAX_SAMPLE);
}

/* `samples` is NULL if they were lost. */
static inline void take(eaad_conditioner *c, column_group *group, const int32_t *samples,
                        int32_t *row, int32_t *changes) {
    int32_t *out = row + group->first;
    const int32_t *before = out - c->resampler.width, *offsets = c->offsets + group->first;
    if (!samples) {
        group->n_lost += group->n_lost < c->gap_samples;
        bridge(c, group, out);
        return;
    }
    if (group->n_lost == c->gap_samples) restart(c, group, samples);
    group->n_lost = 0;
    bool moved = c->kernels->remove_offsets(out, samples, offsets, before, changes, group->n);
    group->n_still = moved ? 0 : group->n_still + (group->n_still < c->still_samples);
}

static bool is_present(const eaad_conditioner *c, const column_group *group) {
    return group->n_lost < c->gap_samples;
}

static bool is_alive(const eaad_conditioner *c, const column_group *group) {
    return is_present(c, group) && group->n_still < c->still_samples;
}

/* The audio is valid while anyone is audible; a talker who is not comes out as zeros. */
static uint8_t advance_mask(eaad_conditioner *c) {
    uint8_t alive = 0, settled = 0;
    for (column_group *group = c->groups; group <= c->groups + c->n_talkers; group++) {
        if (!is_alive(c, group)) continue;
        alive |= group->valid_bit;
        if (group->settling == 0) settled |= group->valid_bit;
        group->settling -= group->settling > 0;
    }
    return settled == alive ? alive | EAAD_SETTLED : alive;
}

/* False for an artefact, or if no channel is good. */
static bool level_eeg(eaad_conditioner *c, leveller *l, int16_t *out) {
    const column_group *group = &c->groups[0];
    health *h = &c->health;
    int32_t gain_q28 = 0;
    if (is_present(c, group)) {
        int64_t total = c->kernels->weigh(c->filtered, h->keep, h->magnitudes, group->n);
        if (is_alive(c, group) && h->n_good)
            gain_q28 = leveller_eeg_gain_q28(l, total * ONE_Q16 / (int64_t)h->n_good);
    }
    bool clipped = c->kernels->narrow(out, c->filtered, group->n, group->settling ? 0 : gain_q28);
    return h->n_good && (group->settling || !(clipped || leveller_sees_artefact(l)));
}

static void level_envelope(eaad_conditioner *c, const column_group *group, leveller *l,
                           int16_t *out) {
    const int32_t *values = c->filtered + group->first;
    int64_t peak = 0;
    for (size_t i = 0; i < group->n; i++) peak = max64(peak, abs64(values[i]));
    int64_t gain_q28 = is_alive(c, group) ? leveller_gain_q28(l, peak * ONE_Q16) : 0;
    for (size_t i = 0; i < group->n; i++)
        out[group->first + i] = (int16_t)saturate(
            group->settling ? 0 : round_shift(values[i] * gain_q28, 28), EAAD_MAX_CONDITIONED);
}

/* False if the EEG is not to be used. */
static bool finish_bands(eaad_conditioner *c, int16_t *row) {
    size_t band_length = c->n_channels + c->n_envelopes;
    bool clean = true;
    for (size_t b = 0; b < c->n_bands; b++) {
        conditioner_band *band = &c->bands[b];
        memcpy(c->filtered, c->resampled, c->resampler.width * sizeof *c->filtered);
        eaad_band_filter_step(&band->filter, c->kernels, c->filtered);
        clean &= level_eeg(c, &band->levellers[0], row + b * band_length);
        for (size_t g = 1; g <= c->n_talkers; g++)
            level_envelope(c, &c->groups[g], &band->levellers[g], row + b * band_length);
    }
    for (size_t b = 0; b < c->n_bands && !clean; b++)
        memset(row + b * band_length, 0, c->n_channels * sizeof *row);
    return clean;
}

bool eaad_conditioner_step(eaad_conditioner *c, const int32_t *eeg, const int32_t *envelopes,
                           uint8_t mask, int16_t *row, uint8_t *row_mask) {
    eeg = delay_line_step(&c->eeg_delay, mask & EAAD_EEG_VALID ? eeg : NULL);
    envelopes = delay_line_step(&c->audio_delay, mask & EAAD_AUDIO_VALID ? envelopes : NULL);
    int32_t *input = eaad_resampler_next_row(&c->resampler);
    take(c, &c->groups[0], eeg, input, c->health.changes);
    for (size_t k = 0; k < c->n_talkers; k++)
        take(c, &c->groups[1 + k], envelopes ? envelopes + k * c->groups[1].n : NULL, input,
             c->unwatched);
    if (!eaad_resampler_step(&c->resampler, c->kernels, c->resampled)) return false;

    bool clean = finish_bands(c, row);
    if (is_present(c, &c->groups[0])) eaad_health_step(&c->health, input, c->offsets);
    *row_mask = advance_mask(c) & (clean ? UINT8_MAX : (uint8_t)~EAAD_EEG_VALID);
    return true;
}

const uint8_t *eaad_conditioner_health(const eaad_conditioner *c) { return c->health.states; }

size_t eaad_conditioner_process(eaad_conditioner *c, const int32_t *eeg, const int32_t *envelopes,
                                const uint8_t *mask, size_t n_samples, int16_t *rows,
                                uint8_t *row_mask) {
    size_t n_rows = 0, row_length = c->n_bands * (c->n_channels + c->n_envelopes);
    for (size_t t = 0; t < n_samples; t++)
        n_rows += eaad_conditioner_step(
            c, eeg + t * c->n_channels, envelopes ? envelopes + t * c->n_envelopes : NULL,
            mask_at(mask, t), rows + n_rows * row_length, row_mask + n_rows);
    return n_rows;
}
