#include "resampler.h"

#include "fixed.h"
#include "resampler_table.h"

enum { MAX_KEPT_WEIGHTS = 2048 }; /* enough for 125, 250, 500 and 1000 Hz to 32 and 64 Hz */

static size_t cycle_length(uint32_t fs_mhz, uint32_t rate_mhz) {
    uint32_t divisor = fs_mhz;
    for (uint32_t rest = rate_mhz, next; rest; divisor = rest, rest = next) next = divisor % rest;
    return rate_mhz / divisor;
}

resampler eaad_resampler_lay_out(arena *a, uint32_t fs_mhz, uint32_t rate_hz, size_t width) {
    resampler r = {.fs_mhz = fs_mhz, .rate_mhz = 1000 * rate_hz};
    r.width = width;
    r.n_rows = r.n_taps = RESPONSE_SPAN * fs_mhz / r.rate_mhz;
    r.capacity = r.n_taps + r.n_taps / 2;
    r.history = arena_take(a, r.capacity * width * sizeof *r.history);
    r.n_sets = cycle_length(fs_mhz, r.rate_mhz);
    if (r.n_sets * r.n_taps > MAX_KEPT_WEIGHTS) r.n_sets = 1;
    r.set_phases = arena_take(a, r.n_sets * sizeof *r.set_phases);
    if (r.set_phases) memset(r.set_phases, 0xFF, r.n_sets * sizeof *r.set_phases); /* no phase */
    r.weights_q30 = arena_take(a, r.n_sets * r.n_taps * sizeof *r.weights_q30);
    return r;
}

int32_t *eaad_resampler_next_row(resampler *r) {
    if (r->n_rows == r->capacity) {
        const int32_t *kept = r->history + (r->n_rows - r->n_taps) * r->width;
        memmove(r->history, kept, r->n_taps * r->width * sizeof *kept);
        r->n_rows = r->n_taps;
    }
    return r->history + r->n_rows++ * r->width;
}

/* Samples the response at the age of each row, as seen from the output's own moment. */
static void make_weights(const resampler *r, int32_t *weights_q30) {
    int64_t spacing_q30 = (int64_t)r->rate_mhz * ONE_Q30 / r->fs_mhz;
    int64_t age_q30 = (int64_t)(r->rate_mhz - r->phase) * ONE_Q30 / r->fs_mhz;
    int64_t total_q30 = 0;
    for (size_t i = r->n_taps; i-- > 0; age_q30 += spacing_q30) {
        int64_t position_q30 = age_q30 * RESPONSE_STEPS;
        const int32_t *near = RESPONSE_Q30 + (position_q30 >> 30);
        int64_t response_q30 = near[0] + ((near[1] - near[0]) * (position_q30 % ONE_Q30) >> 30);
        weights_q30[i] = (int32_t)(response_q30 * spacing_q30 >> 30);
        total_q30 += weights_q30[i];
    }
    /* An offset can be 10^4 times the signal, so its gain must not vary with the phase at all. */
    weights_q30[r->n_taps - 1] += (int32_t)(ONE_Q30 - total_q30);
}

bool eaad_resampler_step(resampler *r, const eeg_kernels *kernels, int32_t *out) {
    r->phase += r->rate_mhz;
    if (r->phase < r->fs_mhz) return false;
    r->phase -= r->fs_mhz;
    r->set = r->set + 1 < r->n_sets ? r->set + 1 : 0;
    int32_t *weights_q30 = r->weights_q30 + r->set * r->n_taps;
    if (r->set_phases[r->set] != r->phase) make_weights(r, weights_q30);
    r->set_phases[r->set] = r->phase;
    const int32_t *oldest = r->history + (r->n_rows - r->n_taps) * r->width;
    kernels->combine(out, oldest, weights_q30, r->n_taps, r->width);
    return true;
}

void eaad_resampler_clear(resampler *r, size_t first, size_t n) {
    for (size_t row = 0; row < r->n_rows; row++)
        memset(r->history + row * r->width + first, 0, n * sizeof *r->history);
}
