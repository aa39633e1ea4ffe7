/* What the self-taught direction decoder's scores are worth.
 *
 * Each score, made before its second was learned from, is later held against that second's label.
 * Labels come from the envelopes alone, so the two sides cannot confirm each other. Both lose their
 * recent means first: a decoder that only says "as before", or has learned the passage of time,
 * earns nothing. Only foreseeing a change of attention does. */
#ifndef EAAD_TRUST_H
#define EAAD_TRUST_H

#include "gate.h"
#include "running_mean.h"
#include "teacher.h"

typedef struct {
    size_t n_talkers;
    int32_t scores_q16[LESSON_DELAY_S][EAAD_MAX_TALKERS]; /* in step with the teacher's seconds */
    running_mean score_trends_q16[EAAD_MAX_TALKERS], label_trends_q16[EAAD_MAX_TALKERS];
    /* Of scores x and labels y less their trends, summed over the talkers. */
    running_mean xx_q32, xy_q32, yy_q32;
    int64_t block_xy_q32;
    uint32_t n_in_block;
    gate gate;                                               /* tests that xy is above 0 */
    int32_t offsets_q16[EAAD_MAX_TALKERS][EAAD_MAX_TALKERS]; /* of each score, if k is attended */
    int32_t offset_step_q16;
} trust;

trust eaad_trust(size_t n_talkers, uint32_t hop_ms);
/* Takes a window's scores, or EAAD_NO_SCORE for all, with the tracker's last belief and how that
 * fades. True if they have earned trust; `hint` is then what they say. */
bool eaad_trust_observe(trust *t, const int32_t *scores_q16, belief before, int32_t keep_q30,
                        belief *hint);
/* Call after `eaad_teacher_next_second`. */
void eaad_trust_next_second(trust *t, belief label);

#endif
