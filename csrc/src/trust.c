#include "trust.h"

#include <string.h>

enum {
    TREND_S = 120,
    MEMORY_S = 600,
    BLOCK_S = 10, /* neighbouring seconds share a label, so the gate counts them as one */
    DISCOUNT = 2, /* errors last from one window to the next, which the belief does not expect */
    MAX_SCORE_Q16 = 4 * ONE_Q16,
    MAX_GAIN_Q16 = 8 * ONE_Q16,
    MAX_NATS_Q16 = ONE_Q16
};

trust eaad_trust(size_t n_talkers) {
    trust t = {.n_talkers = n_talkers,
               .gate = eaad_gate_with_memory(1000 * BLOCK_S, 1000 * MEMORY_S)};
    for (size_t i = 0; i < LESSON_DELAY_S; i++) t.scores_q16[i][0] = EAAD_NO_SCORE;
    return t;
}

/* A score is an offset, which drifts, plus a gain if its talker is attended, plus noise. */
bool eaad_trust_observe(trust *t, const int32_t *scores_q16, belief *hint) {
    size_t n = t->n_talkers;
    bool scored = scores_q16[0] != EAAD_NO_SCORE;
    int32_t *now_q16 = t->scores_q16[LESSON_DELAY_S - 1];
    for (size_t k = 0; k < n; k++)
        now_q16[k] = scored ? clamp32(scores_q16[k], MAX_SCORE_Q16) : EAAD_NO_SCORE;
    if (!scored || !t->gate.open || t->xy_q32.value <= 0) return false;

    int64_t gain_q16 = min64(t->xy_q32.value * ONE_Q16 / (t->yy_q32.value + 1), MAX_GAIN_Q16);
    int64_t unexplained_q32 = t->xx_q32.value - (t->xy_q32.value * gain_q16 >> 16);
    int64_t noise_q16 = max64(unexplained_q32 / ((int64_t)n - 1) >> 16, 1);
    int32_t nats_q16[EAAD_MAX_TALKERS];
    for (size_t k = 0; k < n; k++) {
        int64_t expected_q16 = t->label_trends_q16[k].value - ONE_Q16 / (int64_t)n;
        int64_t offset_q16 = t->score_trends_q16[k].value - (gain_q16 * expected_q16 >> 16);
        nats_q16[k] =
            saturate((now_q16[k] - offset_q16) * gain_q16 / noise_q16 / DISCOUNT, MAX_NATS_Q16);
    }
    *hint = eaad_belief_of(nats_q16, n);
    return true;
}

static void compare(trust *t, const int32_t *scores_q16, belief label) {
    int64_t xx_q32 = 0, xy_q32 = 0, yy_q32 = 0;
    for (size_t k = 0; k < t->n_talkers; k++) {
        int64_t label_q16 = label.p_q30[k] >> 14;
        running_mean_add(&t->score_trends_q16[k], scores_q16[k], TREND_S);
        running_mean_add(&t->label_trends_q16[k], label_q16, TREND_S);
        int64_t x_q16 = scores_q16[k] - t->score_trends_q16[k].value;
        int64_t y_q16 = label_q16 - t->label_trends_q16[k].value;
        xx_q32 += x_q16 * x_q16, xy_q32 += x_q16 * y_q16, yy_q32 += y_q16 * y_q16;
    }
    running_mean_add(&t->xx_q32, xx_q32, MEMORY_S);
    running_mean_add(&t->xy_q32, xy_q32, MEMORY_S);
    running_mean_add(&t->yy_q32, yy_q32, MEMORY_S);
    t->block_xy_q32 += xy_q32;
    if (++t->n_in_block < BLOCK_S) return;
    eaad_gate_fade(&t->gate);
    eaad_gate_add(&t->gate, saturate(t->block_xy_q32 >> 16, 16 * ONE_Q16));
    t->block_xy_q32 = t->n_in_block = 0;
}

/* The newest second starts with the scores of the one before, since a window may be longer. */
void eaad_trust_next_second(trust *t, belief label) {
    if (t->scores_q16[0][0] != EAAD_NO_SCORE) compare(t, t->scores_q16[0], label);
    memmove(t->scores_q16, t->scores_q16 + 1, sizeof t->scores_q16 - sizeof *t->scores_q16);
}
