/* A plain mean until its memory is full, and a fading one from then on. */
#ifndef EAAD_RUNNING_MEAN_H
#define EAAD_RUNNING_MEAN_H

#include "fixed.h"

typedef struct {
    int64_t value;
    int64_t n; /* how many values it stands for */
} running_mean;

static inline void running_mean_add(running_mean *mean, int64_t x, int64_t memory) {
    mean->n = min64(mean->n + 1, memory);
    mean->value += (x - mean->value) / mean->n;
}

#endif
