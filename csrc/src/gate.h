/* No evidence, no steering. The gate takes one number a window, whose mean is 0 unless the decoder
 * works, and tests that mean with a fading z-score. */
#ifndef EAAD_GATE_H
#define EAAD_GATE_H

#include "edgeaad.h"

typedef struct {
    int32_t keep_q30; /* per window */
    /* Over the windows, each of weight w and evidence u: the sums of w u, (w u)^2, w, w^2. */
    int64_t sum_q16, squares_q32, weight_q16, count_q16;
    int64_t lapse_q16; /* nats by which the latest windows fit no evidence better than its mean */
    int64_t prior_count_q16; /* the model's validation, as so many windows */
    bool open;
} gate;

/* With the memory and the head start that suit a listener of this strength. */
gate eaad_gate(uint32_t hop_ms, uint32_t strength_q16);
gate eaad_gate_with_memory(uint32_t hop_ms, int64_t memory_ms);
/* Call for every window, before `eaad_gate_add` if the window has evidence. */
void eaad_gate_fade(gate *g);
/* Evidence is within +/- 16. */
void eaad_gate_add(gate *g, int32_t evidence_q16);

#endif
