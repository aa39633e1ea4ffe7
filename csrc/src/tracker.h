#ifndef EAAD_TRACKER_H
#define EAAD_TRACKER_H

#include "gate.h"

struct eaad_tracker {
    eaad_steering steering;
    bool log_likelihoods;
    uint64_t t_ms;
    gate gate;
    int32_t recent_scores_q16[EAAD_MAX_TALKERS];
    int32_t levels[EAAD_MAX_TALKERS], top_level; /* the Markov chain */
    size_t leader;
    int16_t gains_mb[EAAD_MAX_TALKERS];
};

eaad_status eaad_tracker_check(const eaad_tracker_config *config);
eaad_tracker eaad_tracker_start(const eaad_tracker_config *config);

#endif
