#include "health.h"

#include "eeg/kernels.h"
#include "fixed.h"

enum {
    CHECKS_PER_SECOND = 4,
    /* A bad check is a strike and a good one takes one off. A channel is out from 8 down to 0. */
    MAX_STRIKES = 2 * CHECKS_PER_SECOND,
    FIRST_CHECKS = 2 * CHECKS_PER_SECOND, /* that only learn the usual levels */
    MEMORY_CHECKS = 30 * CHECKS_PER_SECOND,
    CREEP_CHECKS = 300 * CHECKS_PER_SECOND,
    PEER_RATIO = 3, /* how far healthy channels, or calm and busy times, differ */
    CALM_LEVEL = 10 * 64 << GUARD_BITS, /* 10 uV: never suspect, however quiet the past was */
    RAIL = 1 << 22                      /* half a 24-bit converter's range */
};

static void count_good(health *h, size_t n_good) {
    h->n_good = n_good;
    h->good_share_q24 = n_good ? (1 << 24) / (int32_t)n_good : 0;
}

health eaad_health_lay_out(arena *a, size_t n_channels, uint32_t rate_hz, int32_t noisy_ratio) {
    health h = {.n_channels = n_channels,
                .rows_per_check = rate_hz / CHECKS_PER_SECOND,
                .noisy_ratio = noisy_ratio};
    count_good(&h, n_channels);
    h.changes = arena_take(a, n_channels * sizeof *h.changes);
    h.magnitudes = arena_take(a, n_channels * sizeof *h.magnitudes);
    h.levels = arena_take(a, n_channels * sizeof *h.levels);
    h.usual_levels = arena_take(a, n_channels * sizeof *h.usual_levels);
    h.strikes = arena_take(a, n_channels);
    h.states = arena_take(a, n_channels);
    h.keep = arena_take(a, n_channels * sizeof *h.keep);
    if (h.keep) memset(h.keep, 0xFF, n_channels * sizeof *h.keep);
    return h;
}

/* The level that 2 in 5 of the moving channels stay under, to 4 bits: half of them may be noisy. */
static int64_t typical(const health *h, const int32_t *levels) {
    int32_t n_moving = 0, any_bits = 0, level = 0, n_found = 0;
    for (size_t c = 0; c < h->n_channels; c++) {
        n_moving += h->changes[c] != 0;
        any_bits |= levels[c];
    }
    for (int bit = bit_length((uint64_t)any_bits) - 1; bit >= 0 && n_found < 4; bit--) {
        int32_t trial = level | 1 << bit, n_below = 0;
        for (size_t c = 0; c < h->n_channels; c++)
            n_below += (h->changes[c] != 0) & (levels[c] < trial);
        if (5 * n_below < 2 * n_moving) level = trial;
        n_found += level != 0;
    }
    return max64(level, 1);
}

static void learn_usual_level(health *h, size_t c, bool loud) {
    int32_t *usual = &h->usual_levels[c];
    if (!loud && (h->strikes[c] == 0 || h->levels[c] < *usual))
        *usual += (int32_t)mul_q30(h->levels[c] - *usual, h->check_share_q30);
    else if (h->n_good == 0) /* perhaps it is the past that was wrong */
        *usual += *usual < h->levels[c] ? *usual / CREEP_CHECKS + 1 : 0;
}

static void judge(health *h, size_t c, bool loud, int64_t input) {
    if (!h->changes[c]) {
        h->strikes[c] = MAX_STRIKES;
        h->states[c] = abs64(input) >= RAIL ? EAAD_CHANNEL_RAILED : EAAD_CHANNEL_FLAT;
        return;
    }
    learn_usual_level(h, c, loud);
    h->strikes[c] = (uint8_t)clamp64(h->strikes[c] + (loud ? 1 : -1), 0, MAX_STRIKES);
    if (h->strikes[c] == MAX_STRIKES) h->states[c] = EAAD_CHANNEL_NOISY;
    if (h->strikes[c] == 0) h->states[c] = EAAD_CHANNEL_GOOD;
}

void eaad_health_step(health *h, const int32_t *swings, const int32_t *offsets) {
    if (++h->n_rows < h->rows_per_check) return;
    h->n_rows = 0;
    h->n_checks += h->n_checks < MEMORY_CHECKS;
    h->check_share_q30 = ONE_Q30 / h->n_checks;
    int32_t row_share_q30 = ONE_Q30 / (int32_t)h->rows_per_check;
    for (size_t c = 0; c < h->n_channels; c++)
        h->levels[c] = saturate(scale_q30(h->magnitudes[c], row_share_q30), FILTER_LIMIT);

    /* When all channels grow together the wearer is moving, and no electrode is to blame. */
    int64_t usual = typical(h, h->usual_levels);
    int64_t now = clamp64(typical(h, h->levels), usual, max64(PEER_RATIO * usual, CALM_LEVEL));
    size_t n_good = 0;
    for (size_t c = 0; c < h->n_channels; c++) {
        int64_t expected = clamp64(h->usual_levels[c], usual, PEER_RATIO * usual);
        bool loud = h->levels[c] > h->noisy_ratio * max64(expected, now);
        judge(h, c, loud && h->n_checks > FIRST_CHECKS, (int64_t)swings[c] + offsets[c]);
        h->keep[c] = h->states[c] == EAAD_CHANNEL_GOOD ? -1 : 0;
        n_good += h->states[c] == EAAD_CHANNEL_GOOD;
    }
    count_good(h, n_good);
    memset(h->changes, 0, h->n_channels * sizeof *h->changes);
    memset(h->magnitudes, 0, h->n_channels * sizeof *h->magnitudes);
}
