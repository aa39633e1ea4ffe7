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

/* ab - a b / n, though a b itself may not fit. */
static inline int64_t centred(int64_t ab, int64_t a, int64_t b, int64_t n) {
    return ab - a / n * b - a % n * b / n;
}

/* EAAD_NO_SCORE if either signal is constant. */
static inline int32_t correlation_q16(const correlation *c, size_t k) {
    if (c->n < 2) return EAAD_NO_SCORE;
    int64_t yy = centred(c->yy, c->y, c->y, c->n), ss = centred(c->ss[k], c->s[k], c->s[k], c->n);
    if (yy <= 0 || ss <= 0) return EAAD_NO_SCORE;
    int64_t norms_q10 = (int64_t)eaad_sqrt((uint64_t)yy) * eaad_sqrt((uint64_t)ss << 20);
    return saturate(eaad_ratio(centred(c->ys[k], c->y, c->s[k], c->n), norms_q10, 26), ONE_Q16);
}

#endif
