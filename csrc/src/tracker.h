#ifndef EAAD_TRACKER_H
#define EAAD_TRACKER_H

#include "chain.h"
#include "gate.h"
#include "meter.h"

struct eaad_tracker {
    eaad_steering steering;
    bool log_likelihoods;
    uint64_t t_ms;
    gate gate;
    meter meter;
    chain chain;
    int32_t recent_scores_q16[EAAD_MAX_TALKERS];
    int32_t keep_q30; /* of the belief, from one window to the next */
    belief belief;
    bool has_leader; /* it steered in the last window */
    size_t leader;
    uint64_t new_lead_until_ms;
    int16_t gains_mb[EAAD_MAX_TALKERS];
};

eaad_status eaad_tracker_check(const eaad_tracker_config *config);
eaad_tracker eaad_tracker_start(const eaad_tracker_config *config);
/* `eaad_tracker_process` for one window. `hint` is NULL, or what an independent decoder makes of
 * the window: it moves the belief, but cannot open the gate. */
void eaad_tracker_step(eaad_tracker *t, eaad_decision *d, const belief *hint);
/* What these scores alone say, taken for no more than they have been measured to be worth. */
belief eaad_tracker_likelihoods(const eaad_tracker *t, const int32_t *scores_q16);

/* The parts of a step. The first gives a window's scores, bounded, and centred if they are
 * log-likelihoods, or false if it has none. The second feeds them to the gate and the meter, and
 * returns their evidence. The last sets the talker and the gains from the belief. */
bool eaad_tracker_read(const eaad_tracker *t, const eaad_decision *d, int32_t *scores_q16);
int32_t eaad_tracker_weigh(eaad_tracker *t, const int32_t *scores_q16);
void eaad_tracker_steer(eaad_tracker *t, eaad_decision *d);

#endif
