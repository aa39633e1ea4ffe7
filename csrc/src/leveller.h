/* The gain that brings a group of columns to 13 bits, with full scale near 32 times their RMS.
 *
 * It follows a slow mean of the magnitude, so that it is all but constant and no decoder sees it.
 * A fast mean takes over during a burst, which then neither clips nor dominates the learning. */
#ifndef EAAD_LEVELLER_H
#define EAAD_LEVELLER_H

#include "fixed.h"

enum {
    LEVEL_TARGET = 102, /* the mean magnitude of Gaussian noise with an RMS of 128 */
    LEVEL_FLOOR = 32,   /* rounding noise is not to be amplified */
    LEVEL_FAST_MEMORY = 8,
    LEVEL_SLOW_MEMORY = 1024,
    LEVEL_BURST = 2,
    LEVEL_LULL = 8
};

typedef struct {
    int64_t fast_q16, slow_q16;
    int64_t n_seen; /* the means are plain ones until their memory is full */
} leveller;

static inline int32_t leveller_gain_q28(leveller *l, int64_t magnitude_q16) {
    l->n_seen = min64(l->n_seen + 1, LEVEL_SLOW_MEMORY);
    l->fast_q16 += (magnitude_q16 - l->fast_q16) / min64(l->n_seen, LEVEL_FAST_MEMORY);
    int64_t ceiling_q16 = 2 * LEVEL_BURST * max64(l->slow_q16, LEVEL_FLOOR * ONE_Q16);
    int64_t usual_q16 =
        l->n_seen > LEVEL_FAST_MEMORY ? min64(l->fast_q16, ceiling_q16) : l->fast_q16;
    l->slow_q16 += (usual_q16 - l->slow_q16) / l->n_seen;
    int64_t level_q16 = max64(max64(l->slow_q16, l->fast_q16 / LEVEL_BURST), LEVEL_FLOOR * ONE_Q16);
    return (int32_t)(((int64_t)LEVEL_TARGET << 44) / level_q16);
}

/* Speech has pauses and EEG has none: if EEG falls far below its slow mean, that mean is wrong. */
static inline void leveller_follow_down(leveller *l) {
    l->slow_q16 = min64(l->slow_q16, LEVEL_LULL * l->fast_q16);
}

#endif
