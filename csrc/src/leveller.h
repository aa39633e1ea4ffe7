/* The gain that brings a group of columns to 13 bits, with full scale near 32 times their RMS.
 *
 * It follows a slow mean of the magnitude, so that it is all but constant and no decoder sees it.
 * A fast mean takes over during a burst, which then neither clips nor dominates the learning. */
#ifndef EAAD_LEVELLER_H
#define EAAD_LEVELLER_H

#include <stdbool.h>

#include "fixed.h"

enum {
    LEVEL_TARGET = 102,             /* the mean magnitude of Gaussian noise with an RMS of 128 */
    LEVEL_FLOOR_Q16 = 32 * ONE_Q16, /* rounding noise is not to be amplified */
    LEVEL_FAST_MEMORY = 8,
    LEVEL_SLOW_MEMORY = 1024,
    /* As multiples of the slow mean. */
    LEVEL_BURST = 2,
    LEVEL_ARTEFACT = 4,
    LEVEL_HOPELESS = 16,
    LEVEL_LULL = 8
};

typedef struct {
    int64_t fast_q16, slow_q16;
    int64_t n_seen; /* the means are plain ones until their memory is full */
} leveller;

/* `x`, but no more than so many times the slow mean, once there is one. */
static inline int64_t leveller_cap(const leveller *l, int64_t x_q16, int64_t times) {
    if (l->n_seen < LEVEL_FAST_MEMORY) return x_q16;
    return min64(x_q16, times * max64(l->slow_q16, LEVEL_FLOOR_Q16));
}

/* x / min(n, memory). A full memory is a constant, which needs no division. */
static inline int64_t leveller_share(int64_t x, int64_t n, int64_t memory) {
    return n < memory ? x / n : x / memory;
}

static inline int32_t leveller_gain_q28(leveller *l, int64_t magnitude_q16) {
    int64_t n = min64(l->n_seen + 1, LEVEL_SLOW_MEMORY);
    l->fast_q16 += leveller_share(magnitude_q16 - l->fast_q16, n, LEVEL_FAST_MEMORY);
    l->slow_q16 += leveller_share(leveller_cap(l, l->fast_q16, LEVEL_ARTEFACT) - l->slow_q16, n,
                                  LEVEL_SLOW_MEMORY);
    l->n_seen = n;
    int64_t level_q16 = max64(max64(l->slow_q16, l->fast_q16 / LEVEL_BURST), LEVEL_FLOOR_Q16);
    return (int32_t)(((int64_t)LEVEL_TARGET << 44) / level_q16);
}

/* EEG differs from speech twice. Its worst bursts are thrown away, so they need not be followed.
 * And it has no pauses: if it falls far below its slow mean, that mean is wrong. */
static inline int32_t leveller_eeg_gain_q28(leveller *l, int64_t magnitude_q16) {
    int32_t gain_q28 = leveller_gain_q28(l, leveller_cap(l, magnitude_q16, LEVEL_HOPELESS));
    l->slow_q16 = min64(l->slow_q16, LEVEL_LULL * l->fast_q16);
    return gain_q28;
}

static inline bool leveller_sees_artefact(const leveller *l) {
    return leveller_cap(l, l->fast_q16, LEVEL_ARTEFACT) < l->fast_q16;
}

#endif
