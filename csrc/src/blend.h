/* One score for each talker from several envelope decoders. They hear the same response, so their
 * scores are averaged, not added up as independent evidence. Each weighs by how well it has lately
 * done on windows that it had not learned from. */
#ifndef EAAD_BLEND_H
#define EAAD_BLEND_H

#include "meter.h"

typedef struct {
    meter meter;
    int32_t scores_q16[EAAD_MAX_TALKERS]; /* this window's, or EAAD_NO_SCORE */
} opinion;

/* Writes scores_q16[n_talkers] and shares_q16[n_opinions], and then meters the opinions. */
void eaad_blend(opinion *opinions, size_t n_opinions, size_t n_talkers, int32_t *scores_q16,
                int32_t *shares_q16);

#endif
