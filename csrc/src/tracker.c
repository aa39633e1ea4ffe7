#include "tracker.h"

#include "arena.h"
#include "fixed.h"

enum { MAX_SCORE_Q16 = 2 * ONE_Q16, RECENT_WINDOWS = 4 };

eaad_steering eaad_steering_defaults(uint32_t n_talkers) {
    return (eaad_steering){.n_talkers = n_talkers,
                           .hop_ms = 1000,
                           .n_states = 16,
                           .limit_mb = 1200,
                           .slew_mb_per_s = 600,
                           .directions = {0, 1, 2, 3}};
}

eaad_status eaad_tracker_check(const eaad_tracker_config *config) {
    const eaad_steering *s = &config->steering;
    if (s->n_talkers < EAAD_MIN_TALKERS || s->n_talkers > EAAD_MAX_TALKERS) return EAAD_E_TALKERS;
    bool in_range = s->hop_ms >= EAAD_MIN_HOP_MS && s->hop_ms <= EAAD_MAX_HOP_MS &&
                    s->n_states >= 2 && s->n_states <= EAAD_MAX_STATES &&
                    s->limit_mb <= EAAD_MAX_LIMIT_MB && s->slew_mb_per_s > 0 &&
                    config->strength_q16 <= ONE_Q16;
    return in_range ? EAAD_OK : EAAD_E_ARG;
}

/* Levels count in halves of a step down, so that the chain can start in its very middle. */
eaad_tracker eaad_tracker_start(const eaad_tracker_config *config) {
    const eaad_steering *s = &config->steering;
    eaad_tracker t = {.steering = *s,
                      .log_likelihoods = config->log_likelihoods,
                      .gate = eaad_gate(s->hop_ms, config->strength_q16),
                      .top_level = (int32_t)(2 * (s->n_talkers - 1) * (s->n_states - 1))};
    for (size_t k = 0; k < s->n_talkers; k++) t.levels[k] = t.top_level / (int32_t)s->n_talkers;
    return t;
}

size_t eaad_tracker_size(const eaad_tracker_config *config) {
    arena a = {.used = sizeof(eaad_tracker)};
    return eaad_tracker_check(config) == EAAD_OK ? arena_size(&a) : 0;
}

eaad_status eaad_tracker_init(eaad_tracker **out, void *mem, size_t mem_bytes,
                              const eaad_tracker_config *config) {
    arena a;
    eaad_status status = eaad_tracker_check(config);
    if (status == EAAD_OK) status = arena_open(&a, mem, mem_bytes, eaad_tracker_size(config));
    if (status != EAAD_OK) return status;
    eaad_tracker tracker = eaad_tracker_start(config);
    *out = arena_copy(&a, &tracker, sizeof tracker);
    return EAAD_OK;
}

/* EEG that follows any talker makes the correlations' sum positive, whoever is attended. Direction
 * scores add up to 0; what tells them from noise is that they agree with those just before. */
static int32_t evidence_q16(eaad_tracker *t, const int32_t *scores_q16) {
    int64_t sum_q16 = 0;
    for (size_t k = 0; k < t->steering.n_talkers; k++) {
        int32_t score_q16 = clamp32(scores_q16[k], MAX_SCORE_Q16);
        int32_t *recent_q16 = &t->recent_scores_q16[k];
        sum_q16 += t->log_likelihoods ? (int64_t)score_q16 * *recent_q16 / ONE_Q16 : score_q16;
        *recent_q16 += (score_q16 - *recent_q16) / RECENT_WINDOWS;
    }
    return (int32_t)sum_q16;
}

/* The winner of a window gains what the others lose. With two talkers this is the gain chain of
 * Geirnaert, Francart and Bertrand (2020). */
static void step_chain(eaad_tracker *t, const int32_t *scores_q16) {
    size_t n = t->steering.n_talkers, winner = 0;
    for (size_t k = 1; k < n; k++)
        if (scores_q16[k] > scores_q16[winner]) winner = k;
    for (size_t k = 0; k < n; k++) {
        int64_t step = k == winner ? 2 * ((int64_t)n - 1) : -2;
        t->levels[k] = (int32_t)clamp64(t->levels[k] + step, 0, t->top_level);
    }
    for (size_t k = 0; k < n; k++)
        if (t->levels[k] > t->levels[t->leader]) t->leader = k;
}

/* A silent talker has no score and counts as 0, so that the chain can still leave or reach them. */
static bool weigh(eaad_tracker *t, eaad_decision *d) {
    int32_t scores_q16[EAAD_MAX_TALKERS] = {0};
    bool any = false;
    for (size_t k = 0; k < t->steering.n_talkers; k++) {
        if (d->scores_q16[k] == EAAD_NO_SCORE) continue;
        scores_q16[k] = d->scores_q16[k];
        any = true;
    }
    if (!any) return false;
    d->evidence_q16 = evidence_q16(t, scores_q16);
    eaad_gate_add(&t->gate, d->evidence_q16);
    step_chain(t, scores_q16);
    return t->gate.open;
}

static void steer(eaad_tracker *t, eaad_decision *d) {
    const eaad_steering *s = &t->steering;
    int64_t total = 0, slew_mb = max64((int64_t)s->slew_mb_per_s * s->hop_ms / 1000, 1);
    for (size_t k = 0; k < s->n_talkers; k++) total += t->levels[k];
    d->talker = d->state == EAAD_STATE_OK ? (int32_t)t->leader : EAAD_NO_TALKER;
    for (size_t k = 0; k < s->n_talkers; k++) {
        int64_t behind = d->state == EAAD_STATE_OK ? t->levels[t->leader] - t->levels[k] : 0;
        int64_t target_mb = -behind * s->limit_mb / total;
        t->gains_mb[k] =
            (int16_t)clamp64(target_mb, t->gains_mb[k] - slew_mb, t->gains_mb[k] + slew_mb);
        d->gains_mb[k] = t->gains_mb[k];
        d->p_q16[k] = (int32_t)eaad_ratio(t->levels[k], total, 16);
    }
}

void eaad_tracker_process(eaad_tracker *t, eaad_decision *decisions, size_t n) {
    for (eaad_decision *d = decisions; d < decisions + n; d++) {
        d->t_ms = t->t_ms += t->steering.hop_ms;
        d->evidence_q16 = 0;
        eaad_gate_fade(&t->gate);
        if (d->state == EAAD_STATE_OK && !weigh(t, d)) d->state = EAAD_STATE_NO_EVIDENCE;
        steer(t, d);
    }
}
