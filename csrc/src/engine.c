/* conditioner -> decoder -> tracker */
#include "conditioner.h"
#include "decoder.h"
#include "direction.h"
#include "tracker.h"

enum { TICKS_PER_SAMPLE = 1000000 }; /* so that a window is hop_ms * fs_mhz ticks */

typedef struct {
    uint32_t all, with_eeg, with_audio, usable;
} row_counts;

struct eaad_engine {
    const decoder *decoder;
    void *decoder_state;
    size_t n_directions;
    uint8_t usable_mask;
    bool learning, unproven;
    uint64_t ticks, window_ticks;
    row_counts counts; /* in this window */
    int16_t *row;
    uint8_t *known_health; /* what the decoder was last solved for */
    eaad_conditioner conditioner;
    eaad_tracker tracker;
};

static eaad_conditioner_config conditioner_config(const eaad_engine_config *config) {
    const eaad_model *model = config->model;
    bool hears = eaad_kind_hears((eaad_kind)model->branch.kind);
    return (eaad_conditioner_config){.front_end = model->branch.front_end,
                                     .fs_mhz = config->fs_mhz,
                                     .n_channels = model->n_channels,
                                     .n_talkers = hears ? config->steering.n_talkers : 0,
                                     .n_features = eaad_branch_features(&model->branch),
                                     .isa = config->isa};
}

static eaad_tracker_config tracker_config(const eaad_engine_config *config) {
    return (eaad_tracker_config){.steering = config->steering,
                                 .log_likelihoods =
                                     !eaad_kind_hears((eaad_kind)config->model->branch.kind),
                                 .strength_q16 = config->model->branch.strength_q16};
}

static eaad_status check(const eaad_engine_config *config) {
    if (!config->model) return EAAD_E_ARG;
    eaad_conditioner_config conditioner = conditioner_config(config);
    eaad_tracker_config tracker = tracker_config(config);
    eaad_status status = eaad_model_check(config->model);
    if (status == EAAD_OK) status = eaad_tracker_check(&tracker);
    if (status == EAAD_OK) status = eaad_conditioner_check(&conditioner);
    if (status != EAAD_OK) return status;
    const eaad_branch *branch = &config->model->branch;
    for (size_t k = 0; k < config->steering.n_talkers && branch->n_classes; k++)
        if (config->steering.directions[k] >= branch->n_classes) return EAAD_E_ARG;
    return config->adapt && !eaad_kind_adapts((eaad_kind)branch->kind) ? EAAD_E_ARG : EAAD_OK;
}

static eaad_engine lay_out(arena *a, const eaad_engine_config *config) {
    eaad_conditioner_config conditioner = conditioner_config(config);
    eaad_tracker_config tracker = tracker_config(config);
    eaad_engine e = {.decoder = eaad_decoder_of(config->model->branch.kind),
                     .n_directions = config->model->branch.n_classes,
                     .usable_mask = EAAD_EEG_VALID | EAAD_SETTLED,
                     .learning = !config->model->weights && !config->model->classifier,
                     .unproven = config->model->branch.unproven,
                     .window_ticks = (uint64_t)config->steering.hop_ms * config->fs_mhz,
                     .tracker = eaad_tracker_start(&tracker)};
    size_t row_length = conditioner.front_end.n_bands *
                        (conditioner.n_channels + conditioner.n_talkers * conditioner.n_features);
    e.row = arena_take(a, row_length * sizeof *e.row);
    e.known_health = arena_take(a, conditioner.n_channels);
    e.conditioner = eaad_conditioner_lay_out(a, &conditioner);
    e.decoder_state = e.decoder->lay_out(a, config, eaad_conditioner_health(&e.conditioner));
    if (e.decoder->hears) e.usable_mask |= EAAD_AUDIO_VALID;
    return e;
}

size_t eaad_engine_size(const eaad_engine_config *config) {
    if (check(config) != EAAD_OK) return 0;
    arena a = {.used = sizeof(eaad_engine)};
    lay_out(&a, config);
    return arena_size(&a);
}

eaad_status eaad_engine_init(eaad_engine **out, void *mem, size_t mem_bytes,
                             const eaad_engine_config *config) {
    arena a;
    eaad_status status = check(config);
    if (status == EAAD_OK) status = arena_open(&a, mem, mem_bytes, eaad_engine_size(config));
    if (status != EAAD_OK) return status;
    *out = arena_take(&a, sizeof **out);
    **out = lay_out(&a, config);
    return EAAD_OK;
}

static void follow_health(eaad_engine *e) {
    const health *h = &e->conditioner.health;
    if (h->n_rows != 0 || memcmp(e->known_health, h->states, h->n_channels) == 0) return;
    memcpy(e->known_health, h->states, h->n_channels);
    e->decoder->health_changed(e->decoder_state);
}

static void take_row(eaad_engine *e, uint8_t row_mask) {
    bool usable = (row_mask & e->usable_mask) == e->usable_mask;
    e->counts.all++;
    e->counts.with_eeg += (row_mask & EAAD_EEG_VALID) != 0;
    e->counts.with_audio += (row_mask & EAAD_AUDIO_VALID) != 0;
    e->counts.usable += usable;
    e->decoder->step(e->decoder_state, e->row, usable);
    follow_health(e);
}

/* A window counts if half of it does. */
static eaad_state signal_state(const eaad_engine *e, uint8_t last_mask) {
    row_counts n = e->counts;
    if (last_mask & EAAD_BOARD_LOST) return EAAD_STATE_BOARD_LOST;
    if (2 * n.with_eeg < n.all) return EAAD_STATE_BAD_EEG;
    if (2 * n.with_audio < n.all && e->decoder->hears) return EAAD_STATE_NO_AUDIO;
    return 2 * n.usable < n.all || n.usable == 0 ? EAAD_STATE_NO_EVIDENCE : EAAD_STATE_OK;
}

/* False if the scores are not to be steered by. */
static bool end_window(eaad_engine *e, int32_t scores_q16[EAAD_MAX_DIRECTIONS]) {
    e->counts = (row_counts){0};
    return e->decoder->score(e->decoder_state, scores_q16) && !e->unproven;
}

void eaad_engine_start_window(eaad_engine *e) {
    int32_t dropped[EAAD_MAX_DIRECTIONS];
    end_window(e, dropped);
    e->ticks = 0;
}

void eaad_engine_start_trial(eaad_engine *e) {
    eaad_engine_start_window(e);
    eaad_conditioner_break(&e->conditioner);
}

static eaad_decision decide(eaad_engine *e, uint8_t last_mask) {
    eaad_decision d = {.state = signal_state(e, last_mask), .direction = EAAD_NO_TALKER};
    int32_t scores_q16[EAAD_MAX_DIRECTIONS] = {0};
    bool trusted = end_window(e, scores_q16);
    bool scored = d.state == EAAD_STATE_OK;
    for (size_t k = 0; k < EAAD_MAX_TALKERS; k++)
        d.scores_q16[k] = scored && e->decoder->hears ? scores_q16[k] : EAAD_NO_SCORE;
    if (scored && !e->decoder->hears && scores_q16[0] != EAAD_NO_SCORE)
        eaad_direction_report(scores_q16, e->n_directions, &e->tracker.steering, &d);
    if (scored && !trusted) d.state = EAAD_STATE_NO_EVIDENCE;
    eaad_tracker_process(&e->tracker, &d, 1);
    memcpy(d.health, e->known_health, e->conditioner.n_channels);

    e->learning &= d.state != EAAD_STATE_OK;
    if (e->learning && d.state == EAAD_STATE_NO_EVIDENCE) d.state = EAAD_STATE_LEARNING;
    return d;
}

size_t eaad_engine_decisions_due(const eaad_engine *e, size_t n_samples) {
    return (size_t)((e->ticks + (uint64_t)n_samples * TICKS_PER_SAMPLE) / e->window_ticks);
}

size_t eaad_engine_process(eaad_engine *e, const int32_t *eeg, const int32_t *envelopes,
                           const uint8_t *mask, size_t n_samples, eaad_decision *decisions) {
    eaad_conditioner *c = &e->conditioner;
    size_t n_decisions = 0;
    for (size_t t = 0; t < n_samples; t++) {
        uint8_t row_mask;
        const int32_t *heard = envelopes ? envelopes + t * c->n_envelopes : NULL;
        if (eaad_conditioner_step(c, eeg + t * c->n_channels, heard, mask_at(mask, t), e->row,
                                  &row_mask))
            take_row(e, row_mask);
        e->ticks += TICKS_PER_SAMPLE;
        if (e->ticks < e->window_ticks) continue;
        e->ticks -= e->window_ticks;
        decisions[n_decisions++] = decide(e, mask_at(mask, t));
    }
    return n_decisions;
}

void eaad_engine_learned(const eaad_engine *e, eaad_model *model, int64_t *statistics) {
    if (e->decoder->learned) e->decoder->learned(e->decoder_state, model, statistics);
}
