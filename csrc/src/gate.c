#include "gate.h"

#include "fixed.h"

enum {
    OPEN_Z_Q16 = 3 * ONE_Q16,
    CLOSE_Z_Q16 = 3 * ONE_Q16 / 2,
    PRIOR_Z_Q16 = 3 * ONE_Q16 / 2, /* a head start only: today's signal must supply the rest */
    SETTLED_Z = 5,                 /* the memory is long enough for this listener to get there */
    LAPSE_Q16 = 7 * ONE_Q16,
    DEFAULT_MEMORY_MS = 120000,
    MIN_MEMORY_MS = 60000,
    MAX_MEMORY_MS = 600000,
    MIN_MEMORY_WINDOWS = 30 /* z cannot exceed the root of the number of windows */
};

/* How long a listener of this strength takes to reach a z-score. */
static int64_t time_to_reach_ms(int64_t z_q16, int64_t strength_q16) {
    return min64(1000 * z_q16 * z_q16 / (strength_q16 * strength_q16), 2 * MAX_MEMORY_MS);
}

gate eaad_gate_with_memory(uint32_t hop_ms, int64_t memory_ms) {
    memory_ms = max64(memory_ms, MIN_MEMORY_WINDOWS * (int64_t)hop_ms);
    return (gate){.keep_q30 = (int32_t)(ONE_Q30 - (int64_t)hop_ms * ONE_Q30 / memory_ms)};
}

gate eaad_gate(uint32_t hop_ms, uint32_t strength_q16) {
    int64_t memory_ms = DEFAULT_MEMORY_MS, prior_ms = 0;
    if (strength_q16 > 0) {
        /* A fading mean holds as much as a plain one of twice its memory. */
        memory_ms = max64(time_to_reach_ms(SETTLED_Z * ONE_Q16, strength_q16) / 2, MIN_MEMORY_MS);
        prior_ms = min64(time_to_reach_ms(PRIOR_Z_Q16, strength_q16), DEFAULT_MEMORY_MS);
    }
    gate g = eaad_gate_with_memory(hop_ms, memory_ms);
    g.prior_count_q16 = prior_ms * ONE_Q16 / hop_ms;
    return g;
}

void eaad_gate_fade(gate *g) {
    int32_t keep_squared_q30 = (int32_t)mul_q30(g->keep_q30, g->keep_q30);
    g->sum_q16 = g->sum_q16 * g->keep_q30 / ONE_Q30; /* towards 0, so that it gets there */
    g->squares_q32 = scale_q30(g->squares_q32, keep_squared_q30);
    g->weight_q16 = g->weight_q16 * g->keep_q30 / ONE_Q30;
    g->count_q16 = g->count_q16 * keep_squared_q30 / ONE_Q30;
    g->prior_count_q16 = g->prior_count_q16 * keep_squared_q30 / ONE_Q30;
}

static int64_t root_q16(int64_t x_q16) { return eaad_sqrt((uint64_t)x_q16 << 16); }

/* A long memory is slow to notice that the evidence has stopped. Page's cumulative sum is not. */
static bool has_lapsed(gate *g, int32_t evidence_q16) {
    int64_t mean_q16 = saturate(g->sum_q16 * ONE_Q16 / g->weight_q16, 16 * ONE_Q16);
    int64_t power_q32 = eaad_ratio(g->squares_q32, g->count_q16, 16) + 1;
    int64_t nats_q16 = eaad_ratio(mean_q16 * (mean_q16 / 2 - evidence_q16), power_q32, 16);
    g->lapse_q16 = g->open ? max64(g->lapse_q16 + nats_q16, 0) : 0;
    return g->lapse_q16 > LAPSE_Q16;
}

void eaad_gate_add(gate *g, int32_t evidence_q16) {
    g->sum_q16 += evidence_q16;
    g->squares_q32 += (int64_t)evidence_q16 * evidence_q16;
    g->weight_q16 += ONE_Q16;
    g->count_q16 += ONE_Q16;
    if (has_lapsed(g, evidence_q16)) g->sum_q16 = 0;
    int64_t own_z_q16 = g->sum_q16 * ONE_Q16 / (eaad_sqrt((uint64_t)g->squares_q32) + 1);
    int64_t z_q16 =
        (own_z_q16 * root_q16(g->count_q16) + PRIOR_Z_Q16 * root_q16(g->prior_count_q16)) /
        root_q16(g->count_q16 + g->prior_count_q16);
    g->open = z_q16 >= (g->open ? CLOSE_Z_Q16 : OPEN_Z_Q16);
}
