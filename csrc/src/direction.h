/* From a log-likelihood for each direction to a decision's posterior and its talkers' scores. */
#ifndef EAAD_DIRECTION_H
#define EAAD_DIRECTION_H

#include "edgeaad.h"

void eaad_direction_report(const int32_t *likelihoods_q16, size_t n_directions,
                           const eaad_steering *steering, eaad_decision *decision);

#endif
