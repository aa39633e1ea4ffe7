/* A device's sample clock, as a line against the caller's monotonic one.
 *
 * Times and positions are both in ticks, thousandths of a nominal sample, and below 2^54. */
#ifndef EAAD_CLOCK_FIT_H
#define EAAD_CLOCK_FIT_H

#include <stdbool.h>
#include <stdint.h>

enum { TICKS_PER_SAMPLE = 1000, CLOCK_WINDOWS = 64 };

typedef struct {
    int64_t time, position;
} clock_point;

typedef struct {
    clock_point promptest;
    int64_t longest_wait;
} clock_window;

typedef struct {
    int64_t second;                      /* in ticks */
    clock_window windows[CLOCK_WINDOWS]; /* a second each, newest first; the first is still open */
    int n_windows;
    int64_t window_end;
    bool doubting;       /* the last window to close was late throughout, and was set aside */
    clock_point doubted; /* its promptest arrival */
    clock_point anchor;  /* the line goes through this, */
    int32_t ppm;         /* this much faster than nominal */
} clock_fit;

/* Forgets all but the rate, and draws the line through `point`. */
void eaad_clock_restart(clock_fit *c, clock_point point);
/* The device had reached `arrival.position` by `arrival.time`. */
void eaad_clock_observe(clock_fit *c, clock_point arrival);
/* The caller has looked, and found nothing new for this long. */
void eaad_clock_wait(clock_fit *c, int64_t ticks);

int64_t eaad_clock_position(const clock_fit *c, int64_t time);
int64_t eaad_clock_time(const clock_fit *c, int64_t position);
/* The wait that has recurred in each of the last few seconds; 0 until there have been as many. */
int64_t eaad_clock_burst(const clock_fit *c);

#endif
