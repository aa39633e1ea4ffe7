/* The tracker with hindsight, for a whole recording. */
#include <string.h>

#include "tracker.h"

/* Calibrates on the whole recording, and says whether all of it together would open the gate. */
static bool survey(eaad_tracker *t, eaad_decision *decisions, size_t n) {
    t->meter.memory = INT64_MAX;
    for (eaad_decision *d = decisions; d < decisions + n; d++) {
        int32_t scores_q16[EAAD_MAX_TALKERS];
        d->evidence_q16 = 0;
        if (!eaad_tracker_read(t, d, scores_q16)) continue;
        t->gate.open = false;
        d->evidence_q16 = eaad_tracker_weigh(t, scores_q16);
    }
    return t->gate.open;
}

static belief with_window(const eaad_tracker *t, belief b, const eaad_decision *d) {
    int32_t scores_q16[EAAD_MAX_TALKERS];
    if (!eaad_tracker_read(t, d, scores_q16)) return b;
    return eaad_belief_times(b, eaad_tracker_likelihoods(t, scores_q16), t->steering.n_talkers);
}

/* Forwards and backwards. Between the passes, `p_q16` holds the forward belief in Q30. */
eaad_status eaad_smooth(const eaad_tracker_config *config, eaad_decision *decisions, size_t n) {
    eaad_status status = n > EAAD_MAX_SMOOTHED ? EAAD_E_ARG : eaad_tracker_check(config);
    if (status != EAAD_OK) return status;
    eaad_tracker t = eaad_tracker_start(config);
    size_t n_talkers = t.steering.n_talkers;
    bool open = survey(&t, decisions, n);
    belief past = t.belief, future = t.belief;
    for (size_t i = 0; i < n; i++) {
        past = with_window(&t, eaad_belief_fade(past, t.keep_q30, n_talkers), &decisions[i]);
        memcpy(decisions[i].p_q16, past.p_q30, sizeof past.p_q30);
    }
    for (size_t i = n; i-- > 0;) {
        memcpy(past.p_q30, decisions[i].p_q16, sizeof past.p_q30);
        past = eaad_belief_times(past, future, n_talkers);
        memcpy(decisions[i].p_q16, past.p_q30, sizeof past.p_q30);
        future = eaad_belief_fade(with_window(&t, future, &decisions[i]), t.keep_q30, n_talkers);
    }
    for (eaad_decision *d = decisions; d < decisions + n; d++) {
        memcpy(t.belief.p_q30, d->p_q16, sizeof t.belief.p_q30);
        d->t_ms = t.t_ms += t.steering.hop_ms;
        d->state = open ? EAAD_STATE_OK : EAAD_STATE_NO_EVIDENCE;
        eaad_tracker_steer(&t, d);
    }
    return EAAD_OK;
}
