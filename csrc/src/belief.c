#include "belief.h"

#include "fixed.h"

static void normalise(int32_t *p_q30, const int64_t *weights, size_t n) {
    int64_t total = 0;
    for (size_t k = 0; k < n; k++) total += weights[k];
    for (size_t k = 0; k < n; k++)
        p_q30[k] = (int32_t)clamp64(eaad_ratio(weights[k], total, 30), 1, ONE_Q30);
}

void eaad_softmax(int32_t *p_q30, const int32_t *log_likelihoods_q16, size_t n) {
    int64_t weights[EAAD_MAX_DIRECTIONS];
    int64_t best_q16 = log_likelihoods_q16[index_of_largest(log_likelihoods_q16, n)];
    for (size_t k = 0; k < n; k++) weights[k] = exp_q30(log_likelihoods_q16[k] - best_q16);
    normalise(p_q30, weights, n);
}

belief eaad_belief_even(size_t n) {
    belief b = {{0}};
    for (size_t k = 0; k < n; k++) b.p_q30[k] = ONE_Q30 / (int32_t)n;
    return b;
}

belief eaad_belief_of(const int32_t *log_likelihoods_q16, size_t n) {
    belief b = {{0}};
    eaad_softmax(b.p_q30, log_likelihoods_q16, n);
    return b;
}

belief eaad_belief_times(belief a, belief b, size_t n) {
    int64_t weights[EAAD_MAX_TALKERS];
    for (size_t k = 0; k < n; k++) weights[k] = (int64_t)a.p_q30[k] * b.p_q30[k];
    normalise(a.p_q30, weights, n);
    return a;
}

int32_t eaad_belief_keep_q30(uint32_t elapsed_ms, uint32_t dwell_ms, size_t n) {
    int64_t switches_q30 = (int64_t)elapsed_ms * ONE_Q30 / dwell_ms;
    return eaad_exp2_q30(-(switches_q30 * (int64_t)n / ((int64_t)n - 1) * LOG2_E_Q14 >> 14));
}

belief eaad_belief_fade(belief b, int32_t keep_q30, size_t n) {
    int32_t even_q30 = ONE_Q30 / (int32_t)n;
    for (size_t k = 0; k < n; k++)
        b.p_q30[k] = even_q30 + (int32_t)mul_q30(b.p_q30[k] - even_q30, keep_q30);
    return b;
}

int16_t eaad_belief_mix(const belief *b, const int16_t *samples, size_t n) {
    int64_t sum_q30 = 0;
    for (size_t k = 0; k < n; k++) sum_q30 += (int64_t)b->p_q30[k] * samples[k];
    return (int16_t)round_shift(sum_q30, 30);
}
