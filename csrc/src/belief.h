/* The steps of a hidden Markov model whose state is the attended talker. */
#ifndef EAAD_BELIEF_H
#define EAAD_BELIEF_H

#include "edgeaad.h"

/* Probabilities, or likelihoods scaled to add up to 1. These functions never return a 0. */
typedef struct {
    int32_t p_q30[EAAD_MAX_TALKERS];
} belief;

/* For up to EAAD_MAX_DIRECTIONS choices. */
void eaad_softmax(int32_t *p_q30, const int32_t *log_likelihoods_q16, size_t n);

belief eaad_belief_even(size_t n_talkers);
belief eaad_belief_of(const int32_t *log_likelihoods_q16, size_t n_talkers);
belief eaad_belief_times(belief a, belief b, size_t n_talkers);
/* What is left of a belief after `elapsed_ms`, if attention moves on every `dwell_ms` or so. */
int32_t eaad_belief_keep_q30(uint32_t elapsed_ms, uint32_t dwell_ms, size_t n_talkers);
/* The same forwards and backwards in time. */
belief eaad_belief_fade(belief b, int32_t keep_q30, size_t n_talkers);
/* The talkers' samples, each in its share. */
int16_t eaad_belief_mix(const belief *b, const int16_t *samples, size_t n_talkers);

#endif
