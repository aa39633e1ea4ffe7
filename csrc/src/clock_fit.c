/* Transport only ever delays, so the truth is the envelope of the arrivals, not their mean. The
 * promptest arrival of each second is kept. The line takes its slope from the last minute of them,
 * and its height from the last few. */
#include "clock_fit.h"

#include <string.h>

#include "fixed.h"

enum {
    MILLION = 1000000,
    MAX_PPM = 30000, /* an ADS1299's oscillator is within 2.5 % at any temperature */
    RECENT_WINDOWS = 4,
    STEPS_PER_SECOND = 10 /* a tenth of a second off the line is a step, not jitter or drift */
};

/* x * numerator / denominator, for any x and a ratio near 1. */
static int64_t rescale(int64_t x, int64_t numerator, int64_t denominator) {
    return x / denominator * numerator + x % denominator * numerator / denominator;
}

/* How far `point` is ahead of the line through `origin`. */
static int64_t lead(clock_point point, clock_point origin, int32_t ppm) {
    int64_t advance = rescale(point.time - origin.time, MILLION + ppm, MILLION);
    return point.position - origin.position - advance;
}

static clock_point prompter(clock_point a, clock_point b, int32_t ppm) {
    return lead(b, a, ppm) > 0 ? b : a;
}

/* The arrival that a line of this slope touches, with none of the newest `n` ahead of it. */
static clock_point touching(const clock_fit *c, int n, int32_t ppm) {
    clock_point best = c->windows[0].promptest;
    for (int i = 1; i < n; i++) best = prompter(best, c->windows[i].promptest, ppm);
    return best;
}

/* Of the lines that no arrival is ahead of, the closest to them all touches on both sides of their
 * middle. A steeper one touches earlier, so it is found by bisection. */
static int32_t fit_rate(const clock_fit *c) {
    int64_t middle = 0;
    for (int i = 0; i < c->n_windows; i++) middle += c->windows[i].promptest.time;
    middle /= c->n_windows;
    int32_t low = -MAX_PPM, high = MAX_PPM;
    while (low < high) {
        int32_t ppm = low + (high - low) / 2;
        if (touching(c, c->n_windows, ppm).time > middle)
            low = ppm + 1;
        else
            high = ppm;
    }
    return low;
}

static int64_t step_ticks(const clock_fit *c) { return c->second / STEPS_PER_SECOND; }

/* One late window may be a busy host. Two in a row mean that samples went missing uncounted. */
static void close_window(clock_fit *c) {
    clock_point promptest = c->windows[0].promptest;
    if (c->n_windows > 1 && lead(promptest, c->windows[1].promptest, c->ppm) < -step_ticks(c)) {
        if (c->doubting) {
            eaad_clock_restart(c, prompter(promptest, c->doubted, c->ppm));
        } else {
            c->doubting = true;
            c->doubted = promptest;
            return;
        }
    }
    c->doubting = false;
    if (c->n_windows >= RECENT_WINDOWS) c->ppm = fit_rate(c);
    c->anchor = touching(c, (int)min64(c->n_windows, RECENT_WINDOWS), c->ppm);
    c->n_windows += c->n_windows < CLOCK_WINDOWS;
    memmove(c->windows + 1, c->windows, (size_t)(c->n_windows - 1) * sizeof *c->windows);
}

static void open_window(clock_fit *c, clock_point first) {
    c->windows[0] = (clock_window){.promptest = first};
    c->window_end = first.time + c->second;
}

void eaad_clock_restart(clock_fit *c, clock_point point) {
    c->n_windows = 1;
    c->doubting = false;
    c->anchor = point;
    open_window(c, point);
}

void eaad_clock_observe(clock_fit *c, clock_point arrival) {
    if (arrival.time >= c->window_end) {
        close_window(c);
        open_window(c, arrival);
    }
    if (lead(arrival, c->anchor, c->ppm) > step_ticks(c)) eaad_clock_restart(c, arrival);
    c->windows[0].promptest = prompter(c->windows[0].promptest, arrival, c->ppm);
    c->anchor = prompter(c->anchor, arrival, c->ppm);
}

void eaad_clock_wait(clock_fit *c, int64_t ticks) {
    c->windows[0].longest_wait = max64(c->windows[0].longest_wait, ticks);
}

int64_t eaad_clock_position(const clock_fit *c, int64_t time) {
    return c->anchor.position + rescale(time - c->anchor.time, MILLION + c->ppm, MILLION);
}

int64_t eaad_clock_time(const clock_fit *c, int64_t position) {
    return c->anchor.time + rescale(position - c->anchor.position, MILLION, MILLION + c->ppm);
}

int64_t eaad_clock_burst(const clock_fit *c) {
    if (c->n_windows <= RECENT_WINDOWS) return 0;
    int64_t burst = INT64_MAX;
    for (int i = 1; i <= RECENT_WINDOWS; i++) burst = min64(burst, c->windows[i].longest_wait);
    return burst;
}
