#include "resampler.h"

#include "fixed.h"
#include "resampler_table.h"

enum { MAX_KEPT_SLOTS = 2048 }; /* enough for 125, 250, 500 and 1000 Hz to 32 and 64 Hz */

static size_t cycle_length(uint32_t fs_mhz, uint32_t rate_mhz) {
    uint32_t divisor = fs_mhz;
    for (uint32_t rest = rate_mhz, next; rest; divisor = rest, rest = next) next = divisor % rest;
    return rate_mhz / divisor;
}

static size_t rows_until_output(const resampler *r) {
    return (r->fs_mhz - r->phase + r->rate_mhz - 1) / r->rate_mhz;
}

resampler eaad_resampler_lay_out(arena *a, uint32_t fs_mhz, uint32_t rate_hz, size_t width) {
    resampler r = {.fs_mhz = fs_mhz, .rate_mhz = 1000 * rate_hz, .width = width};
    r.n_until_output = rows_until_output(&r);
    while (2 * fs_mhz >= 15 * r.rate_mhz << r.n_halvings) r.n_halvings++;
    uint32_t row_mhz = r.rate_mhz << r.n_halvings; /* the phase that a row of the last ring adds */
    r.n_taps = RESPONSE_SPAN * fs_mhz / row_mhz;
    r.n_slots = round_up(r.n_taps + 1, 2); /* the newest row's partner may be yet to come */
    r.capacity = r.n_slots << r.n_halvings;
    for (size_t k = 0; k <= r.n_halvings; k++) {
        int32_t *rows = arena_take(a, (HALVING_MEMORY + (r.capacity >> k)) * width * sizeof *rows);
        if (rows) r.rings[k] = rows + HALVING_MEMORY * width;
    }
    r.halves = arena_take(a, r.n_slots * 2 * width * sizeof *r.halves);

    r.n_sets = cycle_length(fs_mhz, row_mhz);
    if (r.n_sets * r.n_slots > MAX_KEPT_SLOTS) r.n_sets = 1;
    r.set_ages = arena_take(a, r.n_sets * sizeof *r.set_ages);
    r.weight_bits = 5 * fs_mhz >= 9 * row_mhz ? 16 : 15; /* the response peaks under 0.9 */
    r.weights = arena_take(a, r.n_sets * 2 * r.n_slots * sizeof *r.weights);
    return r;
}

/* Samples the response at the age of each row, as seen from the output's own moment. The newest
 * row's is `age` / fs_mhz of an output. */
static void make_weights(const resampler *r, uint32_t age, int16_t *weights) {
    int64_t spacing_q30 = ((int64_t)r->rate_mhz << r->n_halvings) * ONE_Q30 / r->fs_mhz;
    int64_t age_q30 = (int64_t)age * ONE_Q30 / r->fs_mhz;
    int16_t *newest = weights + r->n_slots - 1;
    int64_t total_q60 = 0;
    int32_t total = 0;
    for (size_t i = 0; i < r->n_taps; i++, age_q30 += spacing_q30) {
        int64_t position_q30 = age_q30 * RESPONSE_STEPS;
        const int16_t *near = RESPONSE_Q15 + (position_q30 >> 30);
        int64_t rise_q30 = (near[1] - near[0]) * (position_q30 % ONE_Q30) >> 15;
        int64_t response_q30 = near[0] * ONE_Q15 + rise_q30;
        /* Rounding the running sum keeps the errors from adding up. */
        total_q60 += response_q30 * spacing_q30;
        int32_t rounded = (int32_t)round_shift(total_q60, 60 - r->weight_bits);
        *(newest - i) = (int16_t)(rounded - total);
        total = rounded;
    }
    /* An offset can be 10^4 times the signal, so its gain must not vary with the phase at all. */
    *newest = (int16_t)(*newest + (1 << r->weight_bits) - total);
    memcpy(weights + r->n_slots, weights, r->n_slots * sizeof *weights);
}

static void pass_down(resampler *r, const eeg_kernels *kernels) {
    size_t first = r->n_passed, end = r->n_rows, width = r->width;
    for (size_t k = 0; k < r->n_halvings; k++) {
        first /= 2, end /= 2;
        kernels->halve(r->rings[k + 1] + first * width, r->rings[k] + 2 * first * width,
                       end - first, width);
    }
    first -= first % 2;
    kernels->split(r->halves + first * 2 * width, r->rings[r->n_halvings] + first * width,
                   (end - first + 1) / 2, width);
    r->n_passed = r->n_rows;
}

static void start_lap(resampler *r) {
    size_t kept = HALVING_MEMORY * r->width;
    for (size_t k = 0; k <= r->n_halvings; k++) {
        int32_t *before = r->rings[k] - kept;
        memcpy(before, before + (r->capacity >> k) * r->width, kept * sizeof *before);
    }
    r->n_rows = r->n_passed = 0;
}

static void write_output(resampler *r, const eeg_kernels *kernels, int32_t *out) {
    size_t n_filled = r->n_rows >> r->n_halvings;
    size_t n_waiting = r->n_rows - (n_filled << r->n_halvings); /* inputs, for the halvings */
    uint32_t age = (uint32_t)(n_waiting + 1) * r->rate_mhz - r->phase;
    r->set = r->set + 1 < r->n_sets ? r->set + 1 : 0;
    int16_t *weights = r->weights + r->set * 2 * r->n_slots;
    if (r->set_ages[r->set] != age) make_weights(r, age, weights);
    r->set_ages[r->set] = age;
    pair_table halves = {r->halves, 4 * r->width, 2 * r->width};
    kernels->combine(out, halves, weights + r->n_slots - n_filled, r->weight_bits, r->n_slots / 2);
}

bool eaad_resampler_advance(resampler *r, const eeg_kernels *kernels, size_t n, int32_t *out) {
    r->n_rows += n;
    r->phase += (uint32_t)n * r->rate_mhz;
    r->n_until_output -= n;
    bool is_due = r->n_until_output == 0, is_full = r->n_rows == r->capacity;
    if (is_due || is_full) pass_down(r, kernels);
    if (is_full) start_lap(r);
    if (!is_due) return false;
    r->phase -= r->fs_mhz;
    r->n_until_output = rows_until_output(r);
    write_output(r, kernels, out);
    return true;
}

/* A pair of halves is as large as a value, so split rows have the same columns as the others. */
static void clear_columns(const resampler *r, void *rows, size_t n_rows, size_t first, size_t n) {
    for (size_t row = 0; row < n_rows; row++)
        memset((uint8_t *)rows + (row * r->width + first) * sizeof(int32_t), 0,
               n * sizeof(int32_t));
}

void eaad_resampler_clear(resampler *r, size_t first, size_t n) {
    for (size_t k = 0; k <= r->n_halvings; k++)
        clear_columns(r, r->rings[k] - HALVING_MEMORY * r->width,
                      HALVING_MEMORY + (r->capacity >> k), first, n);
    clear_columns(r, r->halves, r->n_slots, first, n);
}
