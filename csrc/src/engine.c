/* envelope branches -> blend -+-> tracker
 *          ^                  v      ^
 *          +------------- teacher    |
 *          v                  v      |
 * self-taught branch ------> trust --+
 */
#include "blend.h"
#include "branch.h"
#include "direction.h"
#include "tracker.h"
#include "trust.h"

enum { SAMPLE_TIME = 1000000 }; /* so that a millisecond is fs_mhz long */

/* Runs out every `period`. */
typedef struct {
    uint64_t elapsed, period;
} timer;

struct eaad_engine {
    size_t n_branches, n_hearing, n_directions;
    branch branches[EAAD_MAX_BRANCHES]; /* those that hear come first */
    opinion opinions[EAAD_MAX_BRANCHES];
    size_t statistics_lengths[EAAD_MAX_BRANCHES];
    bool learning, unproven, teaches;
    timer window, second;
    teacher teacher;
    trust trust;
    eaad_tracker tracker;
};

static bool is_blank(const eaad_model *model) { return !model->weights && !model->classifier; }

static eaad_tracker_config tracker_config(const eaad_engine_config *config) {
    return (eaad_tracker_config){.steering = config->steering,
                                 .log_likelihoods =
                                     !eaad_kind_hears((eaad_kind)config->model->branch.kind),
                                 .strength_q16 = config->model->branch.strength_q16};
}

static eaad_engine_config branch_config(const eaad_engine_config *config, const eaad_model *part) {
    eaad_engine_config own = *config;
    own.adapt |= is_blank(config->model);
    own.model = part;
    return own;
}

static eaad_status check(const eaad_engine_config *config) {
    if (!config->model) return EAAD_E_ARG;
    eaad_tracker_config tracker = tracker_config(config);
    eaad_status status = eaad_model_check(config->model);
    if (status == EAAD_OK) status = eaad_tracker_check(&tracker);
    for (size_t i = 0; status == EAAD_OK && i <= config->model->n_companions; i++) {
        eaad_model part = eaad_model_part(config->model, i);
        eaad_engine_config own = branch_config(config, &part);
        status = eaad_branch_check(&own);
    }
    return status;
}

static void lay_out(arena *a, eaad_engine *e, const eaad_engine_config *config) {
    const eaad_model *model = config->model;
    uint32_t hop_ms = config->steering.hop_ms;
    bool adapts = branch_config(config, model).adapt;
    eaad_tracker_config tracker = tracker_config(config);
    e->n_directions = model->branch.n_classes;
    e->learning = is_blank(model);
    e->unproven = model->branch.unproven;
    e->teaches = adapts && (model->n_companions > 0 || model->branch.kind == EAAD_WHITENED);
    e->window.period = (uint64_t)hop_ms * config->fs_mhz;
    e->second.period = (uint64_t)1000 * config->fs_mhz;
    e->teacher = eaad_teacher(config->steering.n_talkers);
    e->trust = eaad_trust(config->steering.n_talkers, hop_ms);
    e->tracker = eaad_tracker_start(&tracker);
    for (size_t i = 0; i <= model->n_companions; i++) {
        eaad_model part = eaad_model_part(model, i);
        if (part.branch.kind == EAAD_SELF_TAUGHT && !adapts) break; /* it could earn no trust */
        eaad_engine_config own = branch_config(config, i ? &part : model);
        eaad_model_lengths lengths;
        eaad_model_measure(&part.branch, part.n_channels, &lengths);
        e->statistics_lengths[i] = lengths.statistics;
        e->branches[i] =
            eaad_branch_lay_out(a, &own, e->teaches, i, i ? &e->branches[i - 1] : NULL);
        e->opinions[i].meter = eaad_meter(hop_ms, part.branch.level_q16, part.branch.rms_q16);
        e->n_hearing += e->branches[i].decoder->hears;
        e->n_branches++;
    }
}

size_t eaad_engine_size(const eaad_engine_config *config) {
    if (check(config) != EAAD_OK) return 0;
    eaad_engine unused = {0};
    arena a = {.used = sizeof unused};
    lay_out(&a, &unused, config);
    return arena_size(&a);
}

eaad_status eaad_engine_init(eaad_engine **out, void *mem, size_t mem_bytes,
                             const eaad_engine_config *config) {
    arena a;
    eaad_status status = check(config);
    if (status == EAAD_OK) status = arena_open(&a, mem, mem_bytes, eaad_engine_size(config));
    if (status != EAAD_OK) return status;
    *out = arena_take(&a, sizeof **out);
    lay_out(&a, *out, config);
    return EAAD_OK;
}

void eaad_engine_start_window(eaad_engine *e) {
    int32_t dropped[EAAD_MAX_DIRECTIONS];
    bool trusted;
    for (size_t i = 0; i < e->n_branches; i++)
        eaad_branch_end_window(&e->branches[i], dropped, &trusted);
    e->window.elapsed = 0;
}

void eaad_engine_start_trial(eaad_engine *e) {
    eaad_engine_start_window(e);
    for (size_t i = 0; i < e->n_branches; i++) eaad_intake_break(e->branches[i].conditioner.intake);
}

/* The first branch judges the signals for all, and a window that it rejects has no scores. */
static void score_window(eaad_engine *e, eaad_decision *d, uint8_t last_mask) {
    for (size_t i = 0; i < e->n_branches; i++) {
        int32_t scores_q16[EAAD_MAX_DIRECTIONS] = {0};
        bool trusted;
        eaad_state state = eaad_branch_end_window(&e->branches[i], scores_q16, &trusted);
        if (i == 0) d->state = last_mask & EAAD_BOARD_LOST ? EAAD_STATE_BOARD_LOST : state;
        bool scored = d->state == EAAD_STATE_OK && state == EAAD_STATE_OK;
        for (size_t k = 0; k < EAAD_MAX_TALKERS; k++)
            e->opinions[i].scores_q16[k] = scored ? scores_q16[k] : EAAD_NO_SCORE;
        if (scored && e->n_hearing == 0 && scores_q16[0] != EAAD_NO_SCORE)
            eaad_direction_report(scores_q16, e->n_directions, &e->tracker.steering, d);
        if (scored && (!trusted || e->unproven)) d->state = EAAD_STATE_NO_EVIDENCE;
    }
    if (e->n_hearing)
        eaad_blend(e->opinions, e->n_hearing, e->tracker.steering.n_talkers, d->scores_q16,
                   d->shares_q16);
}

static eaad_decision decide(eaad_engine *e, uint8_t last_mask) {
    eaad_decision d = {.direction = EAAD_NO_TALKER};
    for (size_t k = 0; k < EAAD_MAX_TALKERS; k++) d.scores_q16[k] = EAAD_NO_SCORE;
    score_window(e, &d, last_mask);
    belief hint;
    bool hinted = e->n_hearing > 0 && e->n_hearing < e->n_branches &&
                  e->tracker.steering.method == EAAD_BAYES &&
                  eaad_trust_observe(&e->trust, e->opinions[e->n_hearing].scores_q16,
                                     e->tracker.belief, e->tracker.keep_q30, &hint);
    if (hinted) d.shares_q16[e->n_hearing] = ONE_Q16;
    eaad_tracker_step(&e->tracker, &d, hinted ? &hint : NULL);
    if (e->teaches)
        eaad_teacher_observe(&e->teacher, eaad_tracker_likelihoods(&e->tracker, d.scores_q16));
    memcpy(d.health, e->branches[0].known_health, e->branches[0].conditioner.config.n_channels);

    e->learning &= d.state != EAAD_STATE_OK;
    if (e->learning && d.state == EAAD_STATE_NO_EVIDENCE) d.state = EAAD_STATE_LEARNING;
    return d;
}

/* How many of `n` samples may pass, for it to run out no sooner than at the last. */
static size_t timer_room(const timer *t, size_t n) {
    uint64_t left = t->period - t->elapsed;
    return (uint64_t)n * SAMPLE_TIME <= left ? n : (size_t)((left - 1) / SAMPLE_TIME) + 1;
}

static bool runs_out(timer *t, size_t n_samples) {
    t->elapsed += (uint64_t)n_samples * SAMPLE_TIME;
    if (t->elapsed < t->period) return false;
    t->elapsed -= t->period;
    return true;
}

size_t eaad_engine_decisions_due(const eaad_engine *e, size_t n_samples) {
    return (size_t)((e->window.elapsed + (uint64_t)n_samples * SAMPLE_TIME) / e->window.period);
}

/* Returns where the next decision goes. */
static eaad_decision *end_run(eaad_engine *e, size_t n, uint8_t last_mask, eaad_decision *next) {
    if (runs_out(&e->window, n)) *next++ = decide(e, last_mask);
    if (runs_out(&e->second, n) && e->teaches) {
        eaad_teacher_next_second(&e->teacher);
        eaad_trust_next_second(&e->trust, e->teacher.label);
    }
    return next;
}

/* Samples go in runs that end wherever something is due, so blocks cannot change the output. */
static inline size_t run_length(eaad_engine *const *engines, size_t n_engines, size_t n) {
    for (size_t i = 0; i < engines[0]->n_branches; i++)
        n = intake_room(engines[0]->branches[i].conditioner.intake, n);
    for (size_t k = 0; k < n_engines; k++)
        n = timer_room(&engines[k]->second, timer_room(&engines[k]->window, n));
    return n;
}

/* The first engine conditions for all. */
static inline void process(eaad_engine *const *engines, size_t n_engines, stream input,
                           size_t n_samples, eaad_decision **next) {
    branch *sources = engines[0]->branches;
    for (size_t t = 0, n; t < n_samples; t += n) {
        n = run_length(engines, n_engines, n_samples - t);
        for (size_t i = 0; i < engines[0]->n_branches; i++) {
            uint8_t row_mask;
            const int16_t *row = eaad_branch_condition(&sources[i], &input, t, n, &row_mask);
            for (size_t k = 0; row && k < n_engines; k++)
                eaad_branch_decode(&engines[k]->branches[i], &sources[i], row, row_mask,
                                   &engines[k]->teacher.label);
        }
        for (size_t k = 0; k < n_engines; k++)
            next[k] = end_run(engines[k], n, mask_at(&input, t + n - 1), next[k]);
    }
}

size_t eaad_engine_process(eaad_engine *e, const int32_t *eeg, const int32_t *envelopes,
                           const uint8_t *mask, size_t n_samples, eaad_decision *decisions) {
    size_t n_decisions = eaad_engine_decisions_due(e, n_samples);
    process(&e, 1, (stream){eeg, envelopes, mask}, n_samples, &decisions);
    return n_decisions;
}

eaad_status eaad_engines_process(eaad_engine *const *engines, size_t n_engines, const int32_t *eeg,
                                 const int32_t *envelopes, const uint8_t *mask, size_t n_samples,
                                 eaad_decision **decisions) {
    for (size_t k = 1; k < n_engines; k++) {
        if (engines[k]->n_branches != engines[0]->n_branches) return EAAD_E_ARG;
        for (size_t i = 0; i < engines[0]->n_branches; i++)
            if (!eaad_branch_can_follow(&engines[k]->branches[i], &engines[0]->branches[i]))
                return EAAD_E_ARG;
    }
    if (n_engines)
        process(engines, n_engines, (stream){eeg, envelopes, mask}, n_samples, decisions);
    return EAAD_OK;
}

eaad_status eaad_engine_score_rows(eaad_engine *e, const int16_t *rows, const uint8_t *row_mask,
                                   size_t n_windows, size_t window_rows, int32_t *scores_q16) {
    branch *b = &e->branches[0];
    if (!b->decoder->hears) return EAAD_E_ARG;
    for (size_t window = 0; window < n_windows; window++) {
        for (size_t t = 0; t < window_rows; t++, rows += b->conditioner.row_length)
            eaad_branch_decode(b, b, rows, *row_mask++, &e->teacher.label);
        int32_t found_q16[EAAD_MAX_DIRECTIONS] = {0};
        bool trusted, scored = eaad_branch_end_window(b, found_q16, &trusted) == EAAD_STATE_OK;
        for (size_t k = 0; k < e->tracker.steering.n_talkers; k++)
            *scores_q16++ = scored ? found_q16[k] : EAAD_NO_SCORE;
    }
    return EAAD_OK;
}

size_t eaad_engine_statistics_length(const eaad_engine *e) {
    size_t total = 0;
    for (size_t i = 0; i < e->n_branches; i++) total += e->statistics_lengths[i];
    return total;
}

void eaad_engine_learned(const eaad_engine *e, eaad_model *model, int64_t *statistics) {
    for (size_t i = 0; i < e->n_branches; i++) {
        const branch *b = &e->branches[i];
        eaad_model part = eaad_model_part(model, i);
        if (b->decoder->learned) b->decoder->learned(b->decoder_state, &part, statistics);
        if (e->teaches && b->decoder->hears)
            eaad_meter_read(&e->opinions[i].meter, &part.branch.level_q16, &part.branch.rms_q16);
        eaad_model_set_part(model, i, &part);
        statistics += e->statistics_lengths[i];
    }
}
