#include "branch.h"

#include "teacher.h"

enum { REVIEW_S = 15 };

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

eaad_status eaad_branch_check(const eaad_engine_config *config) {
    eaad_conditioner_config conditioner = conditioner_config(config);
    const eaad_branch *settings = &config->model->branch;
    eaad_status status = eaad_conditioner_check(&conditioner);
    if (status != EAAD_OK) return status;
    for (size_t k = 0; k < config->steering.n_talkers && settings->n_classes; k++)
        if (config->steering.directions[k] >= settings->n_classes) return EAAD_E_ARG;
    return config->adapt && !eaad_kind_adapts((eaad_kind)settings->kind) ? EAAD_E_ARG : EAAD_OK;
}

branch eaad_branch_lay_out(arena *a, const eaad_engine_config *config, bool taught, size_t index,
                           const branch *before) {
    eaad_conditioner_config conditioner = conditioner_config(config);
    uint32_t rate_hz = conditioner.front_end.rate_hz;
    branch b = {.decoder = eaad_decoder_of(config->model->branch.kind),
                .owns_intake =
                    !before || !eaad_intake_serves_both(&conditioner, &before->conditioner.config),
                .usable_mask = EAAD_EEG_VALID | EAAD_SETTLED,
                .n_rows = 1 + (taught ? LESSON_DELAY_S * rate_hz : 0),
                .review_rows = REVIEW_S * rate_hz,
                .until_review = (REVIEW_S + (uint32_t)index) * rate_hz};
    if (b.decoder->hears) b.usable_mask |= EAAD_AUDIO_VALID;
    intake *in = b.owns_intake ? eaad_intake_lay_out(a, &conditioner) : before->conditioner.intake;
    b.conditioner = eaad_conditioner_lay_out(a, &conditioner, in);
    b.rows = arena_take(a, b.n_rows * b.conditioner.row_length * sizeof *b.rows);
    b.usable = arena_take(a, b.n_rows * sizeof *b.usable);
    b.known_health = arena_take(a, conditioner.n_channels);
    b.decoder_state = b.decoder->lay_out(a, config, eaad_conditioner_health(&b.conditioner));
    return b;
}

bool eaad_branch_can_follow(const branch *b, const branch *source) {
    const eaad_conditioner_config *ours = &b->conditioner.config,
                                  *theirs = &source->conditioner.config;
    const eaad_front_end *f = &ours->front_end, *g = &theirs->front_end;
    return eaad_intake_serves_both(ours, theirs) && f->order == g->order &&
           f->n_bands == g->n_bands &&
           memcmp(f->bands, g->bands, f->n_bands * sizeof *f->bands) == 0;
}

static int16_t *newest_row(const branch *b) {
    return b->rows + b->newest * b->conditioner.row_length;
}

static void follow_health(branch *b, const health *h) {
    if (h->n_rows != 0 || memcmp(b->known_health, h->states, h->n_channels) == 0) return;
    memcpy(b->known_health, h->states, h->n_channels);
    b->decoder->health_changed(b->decoder_state);
}

/* Teaches the oldest row, whose place the next one will take. */
static void teach(branch *b, const belief *label) {
    b->newest = b->newest + 1 < b->n_rows ? b->newest + 1 : 0;
    bool usable = b->usable[b->newest];
    if (usable || !b->in_gap)
        b->decoder->learn(b->decoder_state, usable ? newest_row(b) : NULL, label);
    b->in_gap = !usable;
    if (!usable || --b->until_review > 0) return;
    b->until_review = b->review_rows;
    b->decoder->review(b->decoder_state);
}

const int16_t *eaad_branch_condition(branch *b, const stream *input, size_t first, size_t n,
                                     uint8_t *row_mask) {
    if (b->owns_intake) eaad_intake_take(b->conditioner.intake, input, first, n);
    if (!b->conditioner.intake->has_output) return NULL;
    int16_t *row = newest_row(b);
    *row_mask = eaad_conditioner_finish(&b->conditioner, b->conditioner.intake, row);
    return row;
}

void eaad_branch_decode(branch *b, const branch *source, const int16_t *row, uint8_t row_mask,
                        const belief *label) {
    const health *h = &source->conditioner.health;
    int16_t *kept = newest_row(b);
    if (row != kept) memcpy(kept, row, b->conditioner.row_length * sizeof *row);
    if (b != source) /* the decoder reads its own */
        memcpy(b->conditioner.health.states, h->states, h->n_channels);
    bool usable = b->usable[b->newest] = (row_mask & b->usable_mask) == b->usable_mask;
    b->counts.all++;
    b->counts.with_eeg += (row_mask & EAAD_EEG_VALID) != 0;
    b->counts.with_audio += (row_mask & EAAD_AUDIO_VALID) != 0;
    b->counts.usable += usable;
    b->decoder->step(b->decoder_state, row, usable);
    follow_health(b, h);
    if (b->n_rows > 1) teach(b, label);
}

/* A window counts if half of it does. */
eaad_state eaad_branch_end_window(branch *b, int32_t scores_q16[EAAD_MAX_DIRECTIONS],
                                  bool *trusted) {
    row_counts n = b->counts;
    b->counts = (row_counts){0};
    *trusted = b->decoder->score(b->decoder_state, scores_q16);
    if (2 * n.with_eeg < n.all) return EAAD_STATE_BAD_EEG;
    if (2 * n.with_audio < n.all && b->decoder->hears) return EAAD_STATE_NO_AUDIO;
    return 2 * n.usable < n.all || n.usable == 0 ? EAAD_STATE_NO_EVIDENCE : EAAD_STATE_OK;
}
