#include "trust.h"

#include <string.h>

enum {
    TREND_S = 120,
    MEMORY_S = 600,
    BLOCK_S = 20, /* neighbouring seconds share a label, so the gate counts them as one */
    OFFSET_MEMORY_MS = 40000,
    DISCOUNT = 2, /* errors last from one window to the next, which the belief does not expect */
    MAX_SCORE_Q16 = 4 * ONE_Q16,
    MAX_GAIN_Q16 = 8 * ONE_Q16,
    MAX_NATS_Q16 = 3 * ONE_Q16
};

trust eaad_trust(size_t n_talkers, uint32_t hop_ms) {
    trust t = {.n_talkers = n_talkers,
               .offset_step_q16 =
                   (int32_t)((int64_t)hop_ms * ONE_Q16 / (hop_ms + OFFSET_MEMORY_MS)),
               .gate = eaad_gate_with_memory(1000 * BLOCK_S, 1000 * MEMORY_S)};
    for (size_t i = 0; i < LESSON_DELAY_S; i++) t.scores_q16[i][0] = EAAD_NO_SCORE;
    return t;
}

/* As far as attention may only just have come to a talker, their offsets are the others'. */
static void mix_offsets(trust *t, belief before, int32_t keep_q30) {
    size_t n = t->n_talkers;
    belief now = eaad_belief_fade(before, keep_q30, n);
    for (size_t k = 0; k < n; k++) {
        int64_t mean_q16 = 0;
        for (size_t attended = 0; attended < n; attended++)
            mean_q16 += mul_q30(t->offsets_q16[attended][k], before.p_q30[attended]);
        for (size_t attended = 0; attended < n; attended++) {
            int64_t stayed_q30 = (int64_t)before.p_q30[attended] * keep_q30 / now.p_q30[attended];
            t->offsets_q16[attended][k] =
                (int32_t)(mean_q16 + mul_q30(t->offsets_q16[attended][k] - mean_q16, stayed_q30));
        }
    }
}

/* Moves the offsets that go with one talker being attended. Returns the squared error before. */
static int64_t surprise_q32(trust *t, size_t attended, const int32_t *scores_q16,
                            int64_t gain_q16) {
    int64_t squares_q32 = 0;
    for (size_t k = 0; k < t->n_talkers; k++) {
        int32_t *offset_q16 = &t->offsets_q16[attended][k];
        int64_t error_q16 = scores_q16[k] - *offset_q16 - (k == attended ? gain_q16 : 0) +
                            gain_q16 / (int64_t)t->n_talkers;
        *offset_q16 += (int32_t)round_shift(error_q16 * t->offset_step_q16, 16);
        squares_q32 += error_q16 * error_q16;
    }
    return squares_q32;
}

/* A score is an offset, plus a gain if its talker is attended, plus noise. The offsets drift by as
 * much as the gain, so each possible talker has a set that follows the scores. What then counts is
 * a change in the scores, and no lasting bias can hold the belief against the envelopes. */
bool eaad_trust_observe(trust *t, const int32_t *scores_q16, belief before, int32_t keep_q30,
                        belief *hint) {
    size_t n = t->n_talkers;
    bool scored = scores_q16[0] != EAAD_NO_SCORE;
    int32_t *now_q16 = t->scores_q16[LESSON_DELAY_S - 1];
    for (size_t k = 0; k < n; k++)
        now_q16[k] = scored ? clamp32(scores_q16[k], MAX_SCORE_Q16) : EAAD_NO_SCORE;
    mix_offsets(t, before, keep_q30);
    if (!scored) return false;

    int64_t gain_q16 = clamp64(t->xy_q32.value * ONE_Q16 / (t->yy_q32.value + 1), 0, MAX_GAIN_Q16);
    int64_t unexplained_q32 = t->xx_q32.value - (t->xy_q32.value * gain_q16 >> 16);
    int64_t noise_q16 = max64(unexplained_q32 / ((int64_t)n - 1) >> 16, 1);
    int64_t errors_q32[EAAD_MAX_TALKERS], least_q32 = INT64_MAX;
    int32_t nats_q16[EAAD_MAX_TALKERS];
    for (size_t k = 0; k < n; k++)
        least_q32 = min64(least_q32, errors_q32[k] = surprise_q32(t, k, now_q16, gain_q16));
    for (size_t k = 0; k < n; k++)
        nats_q16[k] =
            saturate((least_q32 - errors_q32[k]) / (2 * DISCOUNT * noise_q16), MAX_NATS_Q16);
    *hint = eaad_belief_of(nats_q16, n);
    return t->gate.open;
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
