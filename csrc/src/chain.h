/* The Markov gain chain on hard decisions: the winner of a window gains what the others lose. With
 * two talkers it is that of Geirnaert, Francart and Bertrand (2020). */
#ifndef EAAD_CHAIN_H
#define EAAD_CHAIN_H

#include "belief.h"
#include "fixed.h"

/* Levels count in halves of a step down, so that the chain can start in its very middle. */
typedef struct {
    int32_t levels[EAAD_MAX_TALKERS], top_level;
} chain;

static inline chain chain_start(size_t n_talkers, size_t n_states) {
    chain c = {.top_level = (int32_t)(2 * (n_talkers - 1) * (n_states - 1))};
    for (size_t k = 0; k < n_talkers; k++) c.levels[k] = c.top_level / (int32_t)n_talkers;
    return c;
}

/* Returns the relative state. A silent talker counts as 0, and so can still be left or reached. */
static inline belief chain_step(chain *c, const int32_t *scores_q16, size_t n) {
    int64_t best_q16 = INT64_MIN, total = 0;
    size_t winner = 0;
    for (size_t k = 0; k < n; k++) {
        int32_t score_q16 = scores_q16[k] == EAAD_NO_SCORE ? 0 : scores_q16[k];
        if (score_q16 > best_q16) winner = k, best_q16 = score_q16;
    }
    for (size_t k = 0; k < n; k++) {
        int64_t step = k == winner ? 2 * ((int64_t)n - 1) : -2;
        total += c->levels[k] = (int32_t)clamp64(c->levels[k] + step, 0, c->top_level);
    }
    belief state = {{0}};
    for (size_t k = 0; k < n; k++)
        state.p_q30[k] = (int32_t)((int64_t)c->levels[k] * ONE_Q30 / total);
    return state;
}

#endif
