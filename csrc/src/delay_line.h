/* Holds back one side of the stream by a fixed number of samples, with their validity. */
#ifndef EAAD_DELAY_LINE_H
#define EAAD_DELAY_LINE_H

#include "arena.h"

typedef struct {
    size_t width, n_slots, newest;
    int32_t *samples; /* [n_slots][width] */
    bool *valid;
} delay_line;

static inline delay_line delay_line_lay_out(arena *a, size_t width, size_t n_samples) {
    delay_line line = {.width = width, .n_slots = n_samples ? n_samples + 1 : 0};
    line.samples = arena_take(a, line.n_slots * width * sizeof *line.samples);
    line.valid = arena_take(a, line.n_slots * sizeof *line.valid);
    return line;
}

static inline void delay_line_empty(delay_line *line) {
    for (size_t i = 0; i < line->n_slots; i++) line->valid[i] = false;
}

/* NULL stands for a lost sample, going in and coming out. */
static inline const int32_t *delay_line_step(delay_line *line, const int32_t *sample) {
    if (line->n_slots == 0) return sample;
    line->valid[line->newest] = sample != NULL;
    if (sample)
        memcpy(line->samples + line->newest * line->width, sample, line->width * sizeof *sample);
    line->newest = (line->newest + 1) % line->n_slots;
    return line->valid[line->newest] ? line->samples + line->newest * line->width : NULL;
}

#endif
