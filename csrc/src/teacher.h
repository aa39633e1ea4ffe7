/* Labels for the decoders that learn as they run. Each second is labelled LESSON_DELAY_S later,
 * from the evidence on both sides of it, so that a switch falls where it happened.
 *
 * The labels are shares, and no surer than the scores have proved to be. While the decoders know
 * nothing the shares are even, and what is taught is the envelopes' mean, which needs no label. */
#ifndef EAAD_TEACHER_H
#define EAAD_TEACHER_H

#include "belief.h"

enum { LESSON_DELAY_S = 20 };

typedef struct {
    size_t n_talkers;
    int32_t keep_q30;
    belief seconds[LESSON_DELAY_S]; /* each one's likelihoods, oldest first */
    belief past;                    /* all before those */
    belief label;                   /* of the second that has last left `seconds` */
} teacher;

teacher eaad_teacher(size_t n_talkers);
void eaad_teacher_observe(teacher *t, belief likelihoods);
void eaad_teacher_next_second(teacher *t);

#endif
