/* intake -> for each band: band-pass, hum notches -> health -> leveller -> 13 bits */
#include "conditioner.h"

enum {
    SETTLING_SAMPLES = 12,
    NOISY_RATIO = 3,
    NOISY_RATIO_WITHOUT_AUDIO = 6 /* to a direction decoder, changes of power are the signal */
};

eaad_status eaad_conditioner_check(const eaad_conditioner_config *config) {
    if (!is_valid_channel_count(config->n_channels)) return EAAD_E_CHANNELS;
    if (config->n_talkers > EAAD_MAX_TALKERS) return EAAD_E_TALKERS;
    if (config->n_features > EAAD_MAX_FEATURES) return EAAD_E_ARG;
    if (!is_valid_fs(config->fs_mhz)) return EAAD_E_FS;
    if (!eaad_isa_available(config->isa)) return EAAD_E_ISA;
    return eaad_front_end_check(&config->front_end);
}

eaad_conditioner eaad_conditioner_lay_out(arena *a, const eaad_conditioner_config *config,
                                          intake *in) {
    size_t width = intake_width(config);
    eaad_conditioner c = {.kernels = eaad_eeg_kernels(config->isa),
                          .config = *config,
                          .n_envelopes = intake_envelopes(config),
                          .intake = in,
                          .groups = {{.n = config->n_channels}}};
    c.row_length = config->front_end.n_bands * (config->n_channels + c.n_envelopes);
    for (size_t k = 0, n = envelopes_per_talker(config->n_features); k < config->n_talkers; k++)
        c.groups[1 + k] =
            (column_group){.first = config->n_channels + k * n, .n = n, .is_audio = true};
    c.health = eaad_health_lay_out(a, config->n_channels, config->front_end.rate_hz,
                                   config->n_talkers ? NOISY_RATIO : NOISY_RATIO_WITHOUT_AUDIO);
    c.filtered = arena_take(a, width * sizeof *c.filtered);
    c.bands = arena_take(a, config->front_end.n_bands * sizeof *c.bands);
    for (size_t band = 0; band < config->front_end.n_bands; band++) {
        band_filter filter = eaad_band_filter_lay_out(a, config, band, width);
        if (c.bands) c.bands[band].filter = filter;
    }
    return c;
}

size_t eaad_conditioner_size(const eaad_conditioner_config *config) {
    if (eaad_conditioner_check(config) != EAAD_OK) return 0;
    arena a = {.used = sizeof(eaad_conditioner)};
    eaad_conditioner_lay_out(&a, config, eaad_intake_lay_out(&a, config));
    return arena_size(&a);
}

eaad_status eaad_conditioner_init(eaad_conditioner **out, void *mem, size_t mem_bytes,
                                  const eaad_conditioner_config *config) {
    arena a;
    eaad_status status = eaad_conditioner_check(config);
    if (status == EAAD_OK) status = arena_open(&a, mem, mem_bytes, eaad_conditioner_size(config));
    if (status != EAAD_OK) return status;
    *out = arena_take(&a, sizeof **out);
    **out = eaad_conditioner_lay_out(&a, config, eaad_intake_lay_out(&a, config));
    return EAAD_OK;
}

static void restart(eaad_conditioner *c, column_group *group) {
    for (size_t band = 0; band < c->config.front_end.n_bands; band++)
        eaad_band_filter_clear(&c->bands[band].filter, group->first, group->n);
    group->settling = SETTLING_SAMPLES;
    group->n_fresh = 0;
}

/* Columns that have not changed for a second are as good as absent. */
static void follow_input(eaad_conditioner *c, const intake *in, column_group *group) {
    const intake_side *side = group->is_audio ? &in->audio : &in->eeg;
    if (side->restarted) restart(c, group);
    const int32_t *changes = in->changes + group->first;
    size_t n_still = 0;
    while (n_still < group->n && !changes[n_still]) n_still++;
    group->n_fresh =
        n_still < group->n ? c->config.front_end.rate_hz : group->n_fresh - (group->n_fresh > 0);
    group->alive = group->n_fresh > 0 && is_present(in, side);
}

/* The audio is valid while anyone is audible; a talker who is not comes out as zeros. */
static uint8_t advance_mask(eaad_conditioner *c) {
    uint8_t alive = 0, settled = 0;
    for (column_group *group = c->groups; group <= c->groups + c->config.n_talkers; group++) {
        if (!group->alive) continue;
        uint8_t valid_bit = group->is_audio ? EAAD_AUDIO_VALID : EAAD_EEG_VALID;
        alive |= valid_bit;
        if (group->settling == 0) settled |= valid_bit;
        group->settling -= group->settling > 0;
    }
    return settled == alive ? alive | EAAD_SETTLED : alive;
}

/* False for an artefact, or if no channel is good. */
static bool level_eeg(eaad_conditioner *c, const intake *in, leveller *l, int16_t *out) {
    const column_group *group = &c->groups[0];
    health *h = &c->health;
    int32_t gain_q28 = 0;
    if (is_present(in, &in->eeg)) {
        int64_t total = c->kernels->weigh(c->filtered, h->keep, h->magnitudes, group->n);
        if (group->alive && h->n_good)
            gain_q28 = leveller_eeg_gain_q28(l, total * h->good_share_q24 >> 8);
    }
    bool clipped = c->kernels->narrow(out, c->filtered, group->n, group->settling ? 0 : gain_q28);
    return h->n_good && (group->settling || !(clipped || leveller_sees_artefact(l)));
}

static void level_envelope(eaad_conditioner *c, const column_group *group, leveller *l,
                           int16_t *out) {
    const int32_t *values = c->filtered + group->first;
    int64_t peak = peak_of(values, group->n);
    int64_t gain_q28 = group->alive ? leveller_gain_q28(l, peak * ONE_Q16) : 0;
    for (size_t i = 0; i < group->n; i++)
        out[group->first + i] = (int16_t)saturate(
            group->settling ? 0 : round_shift(values[i] * gain_q28, 28), EAAD_MAX_CONDITIONED);
}

/* False if the EEG is not to be used. */
static bool finish_bands(eaad_conditioner *c, const intake *in, int16_t *row) {
    size_t band_length = c->config.n_channels + c->n_envelopes;
    bool clean = true;
    for (size_t b = 0; b < c->config.front_end.n_bands; b++) {
        conditioner_band *band = &c->bands[b];
        eaad_band_filter_step(&band->filter, c->kernels, c->filtered, in->resampled);
        clean &= level_eeg(c, in, &band->levellers[0], row + b * band_length);
        for (size_t g = 1; g <= c->config.n_talkers; g++)
            level_envelope(c, &c->groups[g], &band->levellers[g], row + b * band_length);
    }
    for (size_t b = 0; b < c->config.front_end.n_bands && !clean; b++)
        memset(row + b * band_length, 0, c->config.n_channels * sizeof *row);
    return clean;
}

uint8_t eaad_conditioner_finish(eaad_conditioner *c, const intake *in, int16_t *row) {
    for (size_t g = 0; g <= c->config.n_talkers; g++) follow_input(c, in, &c->groups[g]);
    for (size_t i = 0; i < c->config.n_channels; i++) c->health.changes[i] |= in->changes[i];
    bool clean = finish_bands(c, in, row);
    if (is_present(in, &in->eeg)) eaad_health_step(&c->health, in->swings, in->offsets);
    return advance_mask(c) & (clean ? UINT8_MAX : (uint8_t)~EAAD_EEG_VALID);
}

const uint8_t *eaad_conditioner_health(const eaad_conditioner *c) { return c->health.states; }

eaad_status eaad_conditioners_process(eaad_conditioner *const *each, size_t n_conditioners,
                                      const int32_t *eeg, const int32_t *envelopes,
                                      const uint8_t *mask, size_t n_samples, int16_t *const *rows,
                                      uint8_t *const *row_masks, size_t *n_rows) {
    *n_rows = 0;
    if (n_conditioners == 0) return EAAD_OK;
    for (size_t k = 1; k < n_conditioners; k++)
        if (!eaad_intake_serves_both(&each[0]->config, &each[k]->config)) return EAAD_E_ARG;
    intake *in = each[0]->intake;
    stream input = {eeg, envelopes, mask};
    for (size_t t = 0, n; t < n_samples; t += n) {
        n = intake_room(in, n_samples - t);
        eaad_intake_take(in, &input, t, n);
        if (!in->has_output) continue;
        size_t row = (*n_rows)++;
        for (size_t k = 0; k < n_conditioners; k++)
            row_masks[k][row] =
                eaad_conditioner_finish(each[k], in, rows[k] + row * each[k]->row_length);
    }
    return EAAD_OK;
}

size_t eaad_conditioner_process(eaad_conditioner *c, const int32_t *eeg, const int32_t *envelopes,
                                const uint8_t *mask, size_t n_samples, int16_t *rows,
                                uint8_t *row_mask) {
    size_t n_rows;
    eaad_conditioners_process(&c, 1, eeg, envelopes, mask, n_samples, &rows, &row_mask, &n_rows);
    return n_rows;
}
