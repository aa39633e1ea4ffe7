/* The attended direction from STAnet, which looks at one second at a time.
 *
 * It looks after each whole second of a window, and at the window's end. Each look weighs as much
 * as the usable samples that are new to it. */
#include "decoder.h"
#include "fixed.h"
#include "stanet.h"

enum { N_SAMPLES = EAAD_STANET_SAMPLES, LN2_Q16 = 45426, CHANNELS_PER_BAD_ONE = 4 };

typedef struct {
    eaad_stanet *network;
    size_t n_channels, n_classes;
    const uint8_t *health;
    int16_t *second;           /* the latest rows, oldest first */
    int16_t usable[N_SAMPLES]; /* 1 or 0 for each of them */
    size_t n_new;              /* rows since the last look */
    bool enough_channels;
    int64_t sums_q16[EAAD_MAX_DIRECTIONS], total_weight;
} stanet_decoder;

static void *lay_out(arena *a, const eaad_engine_config *config, const uint8_t *channel_health) {
    stanet_decoder d = {.network = eaad_stanet_lay_out(a, config->model, config->isa),
                        .n_channels = config->model->n_channels,
                        .n_classes = config->model->branch.n_classes,
                        .health = channel_health,
                        .enough_channels = true};
    d.second = arena_take(a, N_SAMPLES * d.n_channels * sizeof *d.second);
    return arena_copy(a, &d, sizeof d);
}

/* Each output is trained as a sigmoid of its own, so this is its class's log-likelihood. */
static int64_t log_sigmoid_q16(int32_t x_q16) {
    int64_t sum_q30 = (int64_t)ONE_Q30 + exp_q30(-abs64(x_q16));
    int64_t log2_q16 = eaad_log2_q16((uint64_t)sum_q30) - 30 * ONE_Q16;
    return min64(x_q16, 0) - round_shift(log2_q16 * LN2_Q16, 16);
}

static int64_t usable_of_latest(const stanet_decoder *d, size_t n_rows) {
    int64_t count = 0;
    for (size_t t = N_SAMPLES - n_rows; t < N_SAMPLES; t++) count += d->usable[t];
    return count;
}

static void look(stanet_decoder *d) {
    int64_t weight = usable_of_latest(d, d->n_new);
    d->n_new = 0;
    if (weight == 0 || 2 * usable_of_latest(d, N_SAMPLES) < N_SAMPLES) return;
    int32_t logits_q16[EAAD_MAX_DIRECTIONS];
    eaad_stanet_process(d->network, d->second, logits_q16);
    for (size_t k = 0; k < d->n_classes; k++)
        d->sums_q16[k] += weight * log_sigmoid_q16(logits_q16[k]);
    d->total_weight += weight;
}

static void step(void *state, const int16_t *row, bool usable) {
    static const int16_t silence[EAAD_MAX_CHANNELS];
    stanet_decoder *d = state;
    slide(d->second, N_SAMPLES, usable ? row : silence, d->n_channels);
    slide(d->usable, N_SAMPLES, &(int16_t){usable}, 1);
    if (++d->n_new == N_SAMPLES) look(d);
}

/* Nothing makes up for a lost electrode, and many of them look like a quiet side of the head. */
static void health_changed(void *state) {
    stanet_decoder *d = state;
    size_t n_bad = 0;
    for (size_t c = 0; c < d->n_channels; c++) n_bad += d->health[c] != EAAD_CHANNEL_GOOD;
    d->enough_channels = n_bad * CHANNELS_PER_BAD_ONE <= d->n_channels;
}

static bool score(void *state, int32_t *scores_q16) {
    stanet_decoder *d = state;
    look(d);
    int64_t total = d->total_weight;
    for (size_t k = 0; k < d->n_classes; k++) {
        scores_q16[k] = total ? (int32_t)(d->sums_q16[k] / total) : EAAD_NO_SCORE;
        d->sums_q16[k] = 0;
    }
    d->total_weight = 0;
    return total > 0 && d->enough_channels;
}

const decoder eaad_stanet_decoder = {.measure = eaad_stanet_measure,
                                     .accepts = eaad_stanet_accepts,
                                     .lay_out = lay_out,
                                     .step = step,
                                     .health_changed = health_changed,
                                     .score = score};
