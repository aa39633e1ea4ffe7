#include "teacher.h"

#include <string.h>

enum { DWELL_MS = 150000 }; /* its own, so that a listener's taste in steering spoils no label */

teacher eaad_teacher(size_t n) {
    belief even = eaad_belief_even(n);
    teacher t = {.n_talkers = n,
                 .keep_q30 = eaad_belief_keep_q30(1000, DWELL_MS, n),
                 .past = even,
                 .label = even};
    for (size_t i = 0; i < LESSON_DELAY_S; i++) t.seconds[i] = even;
    return t;
}

void eaad_teacher_observe(teacher *t, belief likelihoods) {
    belief *now = &t->seconds[LESSON_DELAY_S - 1];
    *now = eaad_belief_times(*now, likelihoods, t->n_talkers);
}

void eaad_teacher_next_second(teacher *t) {
    size_t n = t->n_talkers;
    belief future = eaad_belief_even(n);
    for (size_t i = LESSON_DELAY_S - 1; i > 0; i--)
        future = eaad_belief_fade(eaad_belief_times(future, t->seconds[i], n), t->keep_q30, n);
    t->past = eaad_belief_times(eaad_belief_fade(t->past, t->keep_q30, n), t->seconds[0], n);
    t->label = eaad_belief_times(t->past, future, n);
    memmove(t->seconds, t->seconds + 1, sizeof t->seconds - sizeof *t->seconds);
    t->seconds[LESSON_DELAY_S - 1] = eaad_belief_even(n);
}
