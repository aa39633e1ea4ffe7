#include "meter.h"

enum {
    MEMORY_MS = 400000,
    MIN_MEMORY_WINDOWS = 30,
    KNOWN_MS = 300000, /* what a figure that was measured counts for */
    GUESSED_MS = 20000,
    MAX_STANDARD = 3,
    SETTLING_WINDOWS = 8
};

static int32_t rms_of_q16(int64_t power_q32) { return (int32_t)eaad_sqrt((uint64_t)power_q32) + 1; }

meter eaad_meter(uint32_t hop_ms, uint32_t level_q16, uint32_t rms_q16) {
    int64_t n_prior = (level_q16 ? KNOWN_MS : GUESSED_MS) / hop_ms + 1;
    int64_t root_hop_q16 = eaad_sqrt(((uint64_t)hop_ms << 32) / 1000);
    int64_t power_q32 = (int64_t)rms_q16 * rms_q16 * 1000 / hop_ms;
    return (meter){.memory = max64(MEMORY_MS / hop_ms, MIN_MEMORY_WINDOWS),
                   .power_q32 = {power_q32, rms_q16 ? n_prior : 0},
                   .level_q32 = {min64(level_q16 * root_hop_q16, (int64_t)1 << 32), n_prior},
                   .rms_q16 = rms_of_q16(power_q32),
                   .root_hop_q16 = (int32_t)root_hop_q16};
}

int32_t eaad_meter_level_q16(const meter *m) {
    return (int32_t)clamp64(m->level_q32.value >> 16, 0, ONE_Q16);
}

void eaad_meter_read(const meter *m, uint32_t *level_q16, uint32_t *rms_q16) {
    int64_t root_q16 = m->root_hop_q16;
    *level_q16 = (uint32_t)min64((int64_t)eaad_meter_level_q16(m) * ONE_Q16 / root_q16, ONE_Q16);
    *rms_q16 = (uint32_t)min64(m->rms_q16 * root_q16 / ONE_Q16, ONE_Q16);
}

int32_t eaad_meter_standardise_q16(const meter *m, int32_t score_q16) {
    return saturate((int64_t)score_q16 * ONE_Q16 / m->rms_q16, MAX_STANDARD * ONE_Q16);
}

void eaad_meter_add(meter *m, const int32_t *scores_q16, size_t n_talkers) {
    int64_t limit_q16 = MAX_STANDARD * m->rms_q16, squares_q32 = 0, sum_q16 = 0, n = 0;
    if (m->power_q32.n < SETTLING_WINDOWS) limit_q16 = INT32_MAX;
    for (size_t k = 0; k < n_talkers; k++) {
        if (scores_q16[k] == EAAD_NO_SCORE) continue;
        int64_t size_q16 = min64(abs64(scores_q16[k]), limit_q16);
        squares_q32 += size_q16 * size_q16;
        n++;
    }
    if (squares_q32 == 0) return;
    running_mean_add(&m->power_q32, squares_q32 / n, m->memory);
    m->rms_q16 = rms_of_q16(m->power_q32.value);
    for (size_t k = 0; k < n_talkers; k++)
        if (scores_q16[k] != EAAD_NO_SCORE) sum_q16 += eaad_meter_standardise_q16(m, scores_q16[k]);
    running_mean_add(&m->level_q32, sum_q16 * ONE_Q16 / n, m->memory);
}
