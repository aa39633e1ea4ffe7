#include "filter_repair.h"

#include "fixed.h"

enum {
    COVARIANCE_BITS = 24,   /* twice times a weight sum of 19 bits, this still fits an int64 */
    AMPLE_SAMPLES = 1 << 20 /* the filters were shrunk in training, so ask for no more of it */
};

static void normalise(int64_t *sums, size_t n) {
    int64_t peak = 0;
    for (size_t i = 0; i < n; i++) peak = max64(peak, abs64(sums[i]));
    int shift = COVARIANCE_BITS - bit_length((uint64_t)peak);
    for (size_t i = 0; i < n; i++) sums[i] = scale_pow2(sums[i], shift);
}

filter_repair eaad_filter_repair_lay_out(arena *a, const eaad_engine_config *config,
                                         const uint8_t *channel_health) {
    const eaad_model *model = config->model;
    size_t n = model->n_channels, n_bands = model->branch.front_end.n_bands;
    filter_repair r = {.n_channels = n,
                       .n_filters = model->branch.n_filters,
                       .n_features = n_bands * model->branch.n_filters,
                       .channel_health = channel_health};
    r.n_done = r.n_features;
    r.trained = arena_copy(a, model->weights, r.n_features * n * sizeof *r.trained);
    r.weights = arena_copy(a, model->weights, r.n_features * n * sizeof *r.weights);
    if (!model->statistics) return r;

    eaad_learner_config shape = {.n_channels = model->n_channels, .n_lags = 1, .isa = config->isa};
    r.solver = eaad_solver_lay_out(a, &shape);
    r.cross = arena_take(a, n * sizeof *r.cross);
    r.covariances = arena_copy(a, model->statistics, n_bands * n * n * sizeof *r.covariances);
    for (size_t band = 0; band < n_bands && r.covariances; band++)
        normalise(r.covariances + band * n * n, n * n);
    return r;
}

void eaad_filter_repair_start(filter_repair *r) {
    if (r->covariances) r->n_done = 0;
}

/* The RMS of a filter's output; leaves its covariance with each channel in `cross`. */
static int64_t output_level(filter_repair *r, const int64_t *covariance, const int16_t *weights) {
    int64_t power = 0;
    for (size_t i = 0; i < r->n_channels; i++) {
        r->cross[i] = 0;
        for (size_t j = 0; j < r->n_channels; j++)
            r->cross[i] += covariance[i * r->n_channels + j] * weights[j];
        power += r->cross[i] * weights[i];
    }
    return eaad_sqrt((uint64_t)max64(power, 1));
}

static bool leans_on_bad_channel(const filter_repair *r, const int16_t *weights) {
    for (size_t c = 0; c < r->n_channels; c++)
        if (weights[c] != 0 && r->channel_health[c] != EAAD_CHANNEL_GOOD) return true;
    return false;
}

void eaad_filter_repair_continue(filter_repair *r) {
    if (r->n_done == r->n_features) return;
    size_t n = r->n_channels, feature = r->n_done++;
    const int16_t *trained = r->trained + feature * n;
    int16_t *weights = memcpy(r->weights + feature * n, trained, n * sizeof *trained);
    if (!leans_on_bad_channel(r, trained)) return;

    int64_t *covariance = r->covariances + feature / r->n_filters * n * n;
    int64_t wanted_level = output_level(r, covariance, trained);
    lagged_sums sums = {n, 1, n, AMPLE_SAMPLES, r->cross, covariance};
    eaad_solver_start(&r->solver, &sums, r->channel_health);
    if (eaad_solver_continue(&r->solver, SIZE_MAX, weights) != SOLVER_DONE) return;
    /* The solver's weights are as large as they may be, so they can only be scaled down. */
    int64_t level = max64(output_level(r, covariance, weights), wanted_level);
    for (size_t c = 0; c < n; c++) weights[c] = (int16_t)(weights[c] * wanted_level / level);
}
