/* Pearson correlations of one reconstruction with each talker, from exact running sums. */
#ifndef EAAD_CORRELATION_H
#define EAAD_CORRELATION_H

#include "edgeaad.h"
#include "fixed.h"

/* Holds 2^16 samples of a 23-bit reconstruction y and of 13-bit envelopes s. */
typedef struct {
    int64_t n, y, yy;
    int64_t s[EAAD_MAX_TALKERS], ss[EAAD_MAX_TALKERS], ys[EAAD_MAX_TALKERS];
} correlation;

static inline void correlation_add(correlation *c, int64_t y, const int16_t *s, size_t n_talkers) {
    c->n++;
    c->y += y;
    c->yy += y * y;
    for (size_t k = 0; k < n_talkers; k++) {
        c->s[k] += s[k];
        c->ss[k] += s[k] * s[k];
        c->ys[k] += y * s[k];
    }
}

/* EAAD_NO_SCORE if either signal is constant. */
int32_t eaad_correlation_q16(const correlation *c, size_t talker);

#endif
