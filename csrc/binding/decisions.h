/* The library's decisions, laid out for Python's lists. Part of the extension, not the core. */
#ifndef EAAD_DECISIONS_H
#define EAAD_DECISIONS_H

#include "edgeaad.h"

/* cdef begin */
/* Fractions get five decimals, which is all that Q16 holds.
 *   verdicts     [n][6]: t_ms, the state, the talker, the direction, how many talkers have a score,
 *                and whether every channel is good
 *   by_talker    [n][3][n_talkers]: the scores, with NaN for none, the beliefs and the gains in dB
 *   p_direction  [n][n_directions] */
void eaad_unpack_decisions(const eaad_decision *decisions, size_t n, size_t n_channels,
                           size_t n_talkers, size_t n_directions, int64_t *verdicts,
                           double *by_talker, double *p_direction);
/* cdef end */

#endif
