/* scores -> likelihoods -> belief -> gains, behind the evidence gate */
#include "tracker.h"

#include "arena.h"

enum {
    MAX_SCORE_Q16 = 2 * ONE_Q16,
    RECENT_WINDOWS = 4,
    MAX_NATS_Q16 = 3 * ONE_Q16, /* by which one window's log-likelihoods may differ */
    /* Published for two talkers and 1 s windows: an ignored talker correlates 0.3 times as well
     * as the attended one, and the two lie 0.29 of a standard deviation apart. */
    IGNORED_TENTHS = 3,
    USUAL_SEPARATION_Q16 = 29 * ONE_Q16 / 100,
    /* The leader's head start, in nats. One who takes over has more, which wears off, so that the
     * gains commit to a switch and do not dither about it. */
    LEAD_Q16 = ONE_Q16 / 4,
    NEW_LEAD_Q16 = 2 * ONE_Q16,
    NEW_LEAD_MS = 20000
};

eaad_steering eaad_steering_defaults(uint32_t n_talkers) {
    return (eaad_steering){.n_talkers = n_talkers,
                           .hop_ms = 1000,
                           .method = EAAD_BAYES,
                           .dwell_ms = 95000,
                           .n_states = 16,
                           .limit_mb = 1200,
                           .slew_mb_per_s = 600,
                           .directions = {0, 1, 2, 3}};
}

eaad_status eaad_tracker_check(const eaad_tracker_config *config) {
    const eaad_steering *s = &config->steering;
    if (s->n_talkers < EAAD_MIN_TALKERS || s->n_talkers > EAAD_MAX_TALKERS) return EAAD_E_TALKERS;
    bool in_range = s->hop_ms >= EAAD_MIN_HOP_MS && s->hop_ms <= EAAD_MAX_HOP_MS &&
                    (uint32_t)s->method <= EAAD_MARKOV && s->dwell_ms >= EAAD_MIN_DWELL_MS &&
                    s->dwell_ms <= EAAD_MAX_DWELL_MS && s->n_states >= 2 &&
                    s->n_states <= EAAD_MAX_STATES && s->limit_mb <= EAAD_MAX_LIMIT_MB &&
                    s->slew_mb_per_s > 0 && config->strength_q16 <= ONE_Q16;
    return in_range ? EAAD_OK : EAAD_E_ARG;
}

eaad_tracker eaad_tracker_start(const eaad_tracker_config *config) {
    const eaad_steering *s = &config->steering;
    uint32_t level_q16 = config->strength_q16 * 256 / eaad_sqrt(s->n_talkers << 16);
    return (eaad_tracker){.steering = *s,
                          .log_likelihoods = config->log_likelihoods,
                          .gate = eaad_gate(s->hop_ms, config->strength_q16),
                          .meter = eaad_meter(s->hop_ms, level_q16, 0),
                          .chain = chain_start(s->n_talkers, s->n_states),
                          .keep_q30 = eaad_belief_keep_q30(s->hop_ms, s->dwell_ms, s->n_talkers),
                          .belief = eaad_belief_even(s->n_talkers)};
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

/* EAAD_NO_SCORE is below every score. */
static int64_t best_of(const int32_t *scores_q16, size_t n_talkers) {
    return scores_q16[index_of_largest(scores_q16, n_talkers)];
}

/* Bounds them from the best down, or one hopeless talker would push all the others into a tie. */
static void centre_log_likelihoods(int32_t *scores_q16, size_t n_talkers) {
    int64_t floor_q16 = best_of(scores_q16, n_talkers) - 2 * MAX_SCORE_Q16, sum_q16 = 0, n = 0;
    for (size_t k = 0; k < n_talkers; k++)
        if (scores_q16[k] != EAAD_NO_SCORE) sum_q16 += max64(scores_q16[k], floor_q16), n++;
    for (size_t k = 0; k < n_talkers; k++)
        if (scores_q16[k] != EAAD_NO_SCORE)
            scores_q16[k] = (int32_t)(max64(scores_q16[k], floor_q16) - sum_q16 / n);
}

bool eaad_tracker_read(const eaad_tracker *t, const eaad_decision *d, int32_t *scores_q16) {
    size_t n = t->steering.n_talkers;
    if (d->state != EAAD_STATE_OK || best_of(d->scores_q16, n) == EAAD_NO_SCORE) return false;
    for (size_t k = 0; k < n; k++) {
        bool as_it_is = t->log_likelihoods || d->scores_q16[k] == EAAD_NO_SCORE;
        scores_q16[k] = as_it_is ? d->scores_q16[k] : clamp32(d->scores_q16[k], MAX_SCORE_Q16);
    }
    if (t->log_likelihoods) centre_log_likelihoods(scores_q16, n);
    return true;
}

/* EEG that follows any talker makes the correlations' sum positive, whoever is attended.
 * Log-likelihoods add up to 0; what tells them from noise is that they agree with those before. */
static int32_t evidence_q16(eaad_tracker *t, const int32_t *scores_q16) {
    int64_t sum_q16 = 0;
    for (size_t k = 0; k < t->steering.n_talkers; k++) {
        int32_t score_q16 = scores_q16[k] == EAAD_NO_SCORE ? 0 : scores_q16[k];
        int32_t *recent_q16 = &t->recent_scores_q16[k];
        sum_q16 += t->log_likelihoods ? (int64_t)score_q16 * *recent_q16 / ONE_Q16 : score_q16;
        *recent_q16 += (score_q16 - *recent_q16) / RECENT_WINDOWS;
    }
    return (int32_t)sum_q16;
}

int32_t eaad_tracker_weigh(eaad_tracker *t, const int32_t *scores_q16) {
    int32_t found_q16 = evidence_q16(t, scores_q16);
    eaad_gate_add(&t->gate, found_q16);
    if (!t->log_likelihoods) eaad_meter_add(&t->meter, scores_q16, t->steering.n_talkers);
    return found_q16;
}

/* The attended talker's mean score over the RMS, as the mean of all the talkers' implies it. */
static int64_t attended_level_q16(const eaad_tracker *t) {
    int64_t n = t->steering.n_talkers;
    return eaad_meter_level_q16(&t->meter) * n * 10 / (10 + (n - 1) * IGNORED_TENTHS);
}

static int64_t separation_q16(const eaad_tracker *t) {
    return attended_level_q16(t) * (10 - IGNORED_TENTHS) / 10;
}

/* Correlations are normal about one of two means. A talker without one is neither more nor less
 * likely than before. */
static belief likelihoods(const eaad_tracker *t, const int32_t *scores_q16, int64_t apart_q16) {
    int64_t midway_q16 = attended_level_q16(t) * (10 + IGNORED_TENTHS) / 20;
    int64_t excess_q16 = max64(best_of(scores_q16, t->steering.n_talkers) - MAX_NATS_Q16 / 2, 0);
    int32_t nats_q16[EAAD_MAX_TALKERS] = {0};
    for (size_t k = 0; k < t->steering.n_talkers; k++) {
        if (scores_q16[k] == EAAD_NO_SCORE) continue;
        int64_t above_q16 = eaad_meter_standardise_q16(&t->meter, scores_q16[k]) - midway_q16;
        int64_t claimed_q16 =
            t->log_likelihoods ? scores_q16[k] - excess_q16 : above_q16 * apart_q16 / ONE_Q16;
        nats_q16[k] = saturate(claimed_q16, MAX_NATS_Q16 / 2);
    }
    return eaad_belief_of(nats_q16, t->steering.n_talkers);
}

belief eaad_tracker_likelihoods(const eaad_tracker *t, const int32_t *scores_q16) {
    return likelihoods(t, scores_q16, separation_q16(t));
}

static int64_t usual_separation_q16(const eaad_tracker *t) {
    return (int64_t)USUAL_SEPARATION_Q16 * t->meter.root_hop_q16 / ONE_Q16;
}

/* 1, but less for a listener under half the usual separation, whose gains had better stay mild. */
static int64_t boldness_q16(const eaad_tracker *t) {
    if (t->log_likelihoods) return ONE_Q16;
    return min64(2 * separation_q16(t) * ONE_Q16 / usual_separation_q16(t), ONE_Q16);
}

/* The measured separation is rough, since listeners differ in how they follow an ignored talker.
 * So the usual one stands, as far as it is within a factor of two. */
static void update_belief(eaad_tracker *t, const int32_t *scores_q16, const belief *hint) {
    size_t n = t->steering.n_talkers;
    int64_t measured_q16 = separation_q16(t);
    int64_t apart_q16 = clamp64(usual_separation_q16(t), measured_q16 / 2, measured_q16 * 2);
    belief seen = likelihoods(t, scores_q16, apart_q16 * boldness_q16(t) / ONE_Q16);
    t->belief = eaad_belief_times(t->belief, hint ? eaad_belief_times(seen, *hint, n) : seen, n);
}

/* The belief that is steered by: with hysteresis, so that its likeliest talker is the leader. */
static belief with_lead(const eaad_tracker *t) {
    size_t n = t->steering.n_talkers;
    if (!t->has_leader || t->steering.method != EAAD_BAYES) return t->belief;
    int32_t leads_q16[EAAD_MAX_TALKERS] = {0};
    int64_t fresh_ms = max64((int64_t)t->new_lead_until_ms - (int64_t)t->t_ms, 0);
    int64_t lead_q16 = LEAD_Q16 + (NEW_LEAD_Q16 - LEAD_Q16) * fresh_ms / NEW_LEAD_MS;
    leads_q16[t->leader] = (int32_t)(lead_q16 * boldness_q16(t) / ONE_Q16);
    return eaad_belief_times(t->belief, eaad_belief_of(leads_q16, n), n);
}

static belief choose_leader(eaad_tracker *t) {
    belief b = with_lead(t);
    size_t best = index_of_largest(b.p_q30, t->steering.n_talkers);
    if (b.p_q30[best] == b.p_q30[t->leader]) return b;
    t->leader = best;
    t->new_lead_until_ms = t->has_leader ? t->t_ms + NEW_LEAD_MS : 0;
    return with_lead(t);
}

void eaad_tracker_steer(eaad_tracker *t, eaad_decision *d) {
    const eaad_steering *s = &t->steering;
    belief b = choose_leader(t);
    int64_t slew_mb = max64((int64_t)s->slew_mb_per_s * s->hop_ms / 1000, 1);
    d->talker = d->state == EAAD_STATE_OK ? (int32_t)t->leader : EAAD_NO_TALKER;
    for (size_t k = 0; k < s->n_talkers; k++) {
        int64_t target_mb =
            d->state == EAAD_STATE_OK ? -mul_q30(b.p_q30[t->leader] - b.p_q30[k], s->limit_mb) : 0;
        t->gains_mb[k] =
            (int16_t)clamp64(target_mb, t->gains_mb[k] - slew_mb, t->gains_mb[k] + slew_mb);
        d->gains_mb[k] = t->gains_mb[k];
        d->p_q16[k] = (int32_t)round_shift(b.p_q30[k], 14);
    }
}

void eaad_tracker_step(eaad_tracker *t, eaad_decision *d, const belief *hint) {
    size_t n = t->steering.n_talkers;
    bool bayes = t->steering.method == EAAD_BAYES;
    int32_t scores_q16[EAAD_MAX_TALKERS];
    bool scored = eaad_tracker_read(t, d, scores_q16);
    d->t_ms = t->t_ms += t->steering.hop_ms;
    d->evidence_q16 = 0;
    eaad_gate_fade(&t->gate);
    if (bayes) t->belief = eaad_belief_fade(t->belief, t->keep_q30, n);
    if (scored) {
        d->evidence_q16 = eaad_tracker_weigh(t, scores_q16);
        if (bayes)
            update_belief(t, scores_q16, hint);
        else
            t->belief = chain_step(&t->chain, d->scores_q16, n);
    }
    if (d->state == EAAD_STATE_OK && !(scored && t->gate.open)) d->state = EAAD_STATE_NO_EVIDENCE;
    t->has_leader &= d->state == EAAD_STATE_OK;
    eaad_tracker_steer(t, d);
    t->has_leader = d->state == EAAD_STATE_OK;
}

void eaad_tracker_process(eaad_tracker *t, eaad_decision *decisions, size_t n) {
    for (size_t i = 0; i < n; i++) eaad_tracker_step(t, &decisions[i], NULL);
}
