#include "blend.h"

enum { LEVEL_DOUBT_Q16 = ONE_Q16 / 8 }; /* keeps chance differences between weak ones small */

/* For scores that share over half of their noise, the best weights are near the eighth power. */
static int64_t merit_q30(const meter *m, int64_t best_level_q16) {
    int64_t doubt_q16 = (int64_t)LEVEL_DOUBT_Q16 * m->root_hop_q16 / ONE_Q16;
    int64_t ratio_q30 =
        (eaad_meter_level_q16(m) + doubt_q16) * ONE_Q30 / (best_level_q16 + doubt_q16);
    for (int i = 0; i < 3; i++) ratio_q30 = mul_q30(ratio_q30, ratio_q30);
    return max64(ratio_q30, ONE_Q16);
}

void eaad_blend(opinion *opinions, size_t n, size_t n_talkers, int32_t *scores_q16,
                int32_t *shares_q16) {
    int64_t best_level_q16 = 0, least_rms_q16 = INT32_MAX, total_q30 = 0;
    int64_t merits_q30[EAAD_MAX_BRANCHES];
    for (size_t i = 0; i < n; i++) {
        least_rms_q16 = min64(least_rms_q16, opinions[i].meter.rms_q16);
        best_level_q16 = max64(best_level_q16, eaad_meter_level_q16(&opinions[i].meter));
    }
    for (size_t i = 0; i < n; i++)
        total_q30 += merits_q30[i] = merit_q30(&opinions[i].meter, best_level_q16);
    for (size_t i = 0; i < n; i++) shares_q16[i] = (int32_t)(merits_q30[i] * ONE_Q16 / total_q30);

    for (size_t k = 0; k < n_talkers; k++) {
        int64_t sum_q46 = 0, weight_q30 = 0;
        for (size_t i = 0; i < n; i++) {
            if (opinions[i].scores_q16[k] == EAAD_NO_SCORE) continue;
            int64_t gain_q30 = merits_q30[i] * least_rms_q16 / opinions[i].meter.rms_q16;
            sum_q46 += opinions[i].scores_q16[k] * gain_q30;
            weight_q30 += merits_q30[i];
        }
        scores_q16[k] = weight_q30 ? (int32_t)(sum_q46 / weight_q30) : EAAD_NO_SCORE;
    }
    for (size_t i = 0; i < n; i++)
        eaad_meter_add(&opinions[i].meter, opinions[i].scores_q16, n_talkers);
}
