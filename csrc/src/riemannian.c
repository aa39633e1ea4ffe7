/* The attended direction from a window's covariance, in the tangent space at the training mean.
 * With its kernels, this is the only floating point in the library. */
#include "decoder.h"
#include "eeg/kernels.h"
#include "fixed.h"
#include "matrix/kernels.h"
#include "stream.h"

enum {
    MAX_WINDOW_SAMPLES = 1 << 16,
    BLOCK_SAMPLES = 2 * PRODUCT_STEPS,
    MAX_FEATURE = 64,
    WEIGHT_BITS = 20
};
/* Bounds the condition number, to what a float can take the logarithm of. */
static const double MIN_SHRINKAGE = 1e-3;

struct eaad_tangent {
    const eeg_kernels *integers;
    const matrix_kernels *floats;
    size_t n, width;
    float *trained; /* the whitener; row c is where channel c goes */
    float *whitener, *matrix, *product, *logarithm;

    /* The window so far. */
    size_t n_samples;
    int16_t *block; /* the newest samples, in pairs, until they join `sums` */
    int64_t *sums;
    double fourth_powers;
    bool *left_out;
};

extern const matrix_kernels eaad_matrix_kernels_portable, eaad_matrix_kernels_neon,
    eaad_matrix_kernels_avx2, eaad_matrix_kernels_avx512;

static const matrix_kernels *matrix_kernels_of(eaad_isa isa) {
    static const matrix_kernels *const tables[] = {
        [EAAD_ISA_PORTABLE] = &eaad_matrix_kernels_portable,
#ifdef EAAD_HAVE_NEON
        [EAAD_ISA_NEON] = &eaad_matrix_kernels_neon,
#endif
#ifdef EAAD_HAVE_AVX2
        [EAAD_ISA_AVX2] = &eaad_matrix_kernels_avx2,
#endif
#ifdef EAAD_HAVE_AVX512
        [EAAD_ISA_AVX512] = &eaad_matrix_kernels_avx512,
#endif
    };
    return tables[eaad_isa_resolve(isa)];
}

static size_t count_features(size_t n_channels) { return n_channels * (n_channels + 1) / 2; }

/* ---- The window's covariance ---- */

static void sum_block(eaad_tangent *t, size_t n_samples) {
    pair_table pairs = {t->block, 2 * t->width, t->width};
    size_t n_steps = (n_samples + 1) / 2;
    t->integers->add_products(t->sums, t->width, pairs, pairs, n_steps);
    memset(t->block, 0, n_steps * pairs.stride * sizeof *t->block);
}

static void add_sample(eaad_tangent *t, const int16_t *row) {
    size_t at = t->n_samples++ % BLOCK_SAMPLES;
    int16_t *slots = t->block + at / 2 * 2 * t->width + at % 2;
    int32_t power = 0; /* 128 squares of 4095 just fit */
    for (size_t c = 0; c < t->n; c++) {
        int32_t value = clamp32(row[c], EAAD_MAX_CONDITIONED);
        slots[2 * c] = (int16_t)value;
        power += value * value;
    }
    t->fourth_powers += (double)power * power;
    if (at + 1 == BLOCK_SAMPLES) sum_block(t, BLOCK_SAMPLES);
}

static void start_window(eaad_tangent *t) {
    t->n_samples = 0;
    t->fourth_powers = 0;
    memset(t->sums, 0, t->n * t->width * sizeof *t->sums);
    memset(t->left_out, 0, t->n * sizeof *t->left_out);
}

/* Leaves out silent channels too, clears the sums of all that are left out, and counts the rest. */
static size_t keep_good_channels(eaad_tangent *t) {
    size_t n_good = 0;
    for (size_t c = 0; c < t->n; c++) {
        t->left_out[c] |= t->sums[c * (t->width + 1)] == 0;
        n_good += !t->left_out[c];
        for (size_t i = 0; i < t->n && t->left_out[c]; i++)
            t->sums[c * t->width + i] = t->sums[i * t->width + c] = 0;
    }
    return n_good;
}

/* The Ledoit-Wolf estimate, in `matrix`. Band-passed samples have no mean to remove. */
static void shrink(eaad_tangent *t, size_t n_good) {
    double count = (double)t->n_samples, trace = 0, squares = 0;
    for (size_t i = 0; i < t->n; i++) {
        const int64_t *row = t->sums + i * t->width;
        trace += (double)row[i];
        squares += (double)row[i] * (double)row[i];
        for (size_t j = 0; j < i; j++) squares += 2 * (double)row[j] * (double)row[j];
    }
    double noise = t->fourth_powers - squares / count;
    double spread = squares - trace * trace / (double)n_good;
    double weight = noise < spread && spread > 0 ? noise / spread : 1;
    weight = weight > MIN_SHRINKAGE ? weight : MIN_SHRINKAGE;
    double keep = (1 - weight) / count, target = weight * trace / (double)n_good / count;
    for (size_t i = 0; i < t->n * t->width; i++) t->matrix[i] = (float)(keep * (double)t->sums[i]);
    for (size_t i = 0; i < t->n; i++) t->matrix[i * (t->width + 1)] += (float)target;
}

/* ---- The tangent space ---- */

static float dot(const float *a, const float *b, size_t n) {
    float sum = 0;
    for (size_t i = 0; i < n; i++) sum += a[i] * b[i];
    return sum;
}

static void add_scaled(float *out, const float *x, float scale, size_t n) {
    for (size_t i = 0; i < n; i++) out[i] += scale * x[i];
}

/* Projects the direction in which a channel goes out of the whitener, and adds that projection to
 * `filling`. This replaces the channel by what the training mean expects given the others, and
 * gives what they cannot tell a logarithm of 0: no evidence for any class. */
static void do_without(eaad_tangent *t, size_t channel, float *filling) {
    float *lost = memcpy(t->product, t->whitener + channel * t->width, t->n * sizeof *lost);
    float power = dot(lost, lost, t->n);
    for (size_t i = 0; i < t->n && power > 0; i++) {
        float *row = t->whitener + i * t->width;
        add_scaled(row, lost, -dot(row, lost, t->n) / power, t->n);
        add_scaled(filling + i * t->width, lost, lost[i] / power, t->n);
    }
}

/* Takes `matrix` to where the training mean is the identity. False if no logarithm exists there. */
static bool whiten(eaad_tangent *t) {
    size_t length = t->n * t->width, bytes = length * sizeof(float);
    float *filling = memset(t->logarithm, 0, bytes), trace = 0;
    memcpy(t->whitener, t->trained, bytes);
    for (size_t c = 0; c < t->n; c++)
        if (t->left_out[c]) do_without(t, c, filling);
    t->floats->multiply(t->product, t->matrix, t->whitener, t->n);
    t->floats->multiply(t->matrix, t->whitener, t->product, t->n);
    add_scaled(t->matrix, filling, 1, length);
    for (size_t i = 0; i < t->n; i++) trace += t->matrix[i * (t->width + 1)];
    return trace > 0x1p-50f && trace < 0x1p50f;
}

/* False if any is out of range or not a number. */
static bool read_features(const eaad_tangent *t, int32_t *features_q16) {
    const float ROOT_TWO = 1.41421356f;
    for (size_t i = 0; i < t->n; i++) {
        for (size_t j = i; j < t->n; j++) {
            float feature = t->logarithm[i * t->width + j] * (i == j ? 1 : ROOT_TWO);
            if (!(feature * feature < MAX_FEATURE * MAX_FEATURE)) return false;
            *features_q16++ = (int32_t)(feature * ONE_Q16);
        }
    }
    return true;
}

/* Ends the window, and starts the next. */
static bool map_window(eaad_tangent *t, int32_t *features_q16) {
    sum_block(t, t->n_samples % BLOCK_SAMPLES);
    size_t n_good = keep_good_channels(t);
    if (n_good > 0) shrink(t, n_good);
    bool mapped = n_good > 0 && whiten(t);
    if (mapped) t->floats->logarithm(t->logarithm, t->matrix, t->product, t->n);
    start_window(t);
    return mapped && read_features(t, features_q16);
}

static eaad_tangent lay_out_tangent(arena *a, const eaad_tangent_config *config) {
    size_t n = config->n_channels, width = matrix_width(n);
    eaad_tangent t = {.integers = eaad_eeg_kernels(config->isa),
                      .floats = matrix_kernels_of(config->isa),
                      .n = n,
                      .width = width};
    float **matrices[] = {&t.trained, &t.whitener, &t.matrix, &t.product, &t.logarithm};
    for (size_t i = 0; i < sizeof matrices / sizeof *matrices; i++)
        *matrices[i] = arena_take(a, width * width * sizeof(float));
    t.block = arena_take(a, BLOCK_SAMPLES * width * sizeof *t.block);
    t.sums = arena_take(a, width * width * sizeof *t.sums);
    t.left_out = arena_take(a, n * sizeof *t.left_out);
    for (size_t i = 0; i < n * n && t.trained; i++)
        t.trained[i / n * width + i % n] = (float)config->whitener_q30[i] / ONE_Q30;
    return t;
}

static eaad_status check(const eaad_tangent_config *config) {
    if (!is_valid_channel_count(config->n_channels)) return EAAD_E_CHANNELS;
    if (!eaad_isa_available(config->isa)) return EAAD_E_ISA;
    return config->whitener_q30 ? EAAD_OK : EAAD_E_ARG;
}

size_t eaad_tangent_size(const eaad_tangent_config *config) {
    if (check(config) != EAAD_OK) return 0;
    arena a = {.used = sizeof(eaad_tangent)};
    lay_out_tangent(&a, config);
    return arena_size(&a);
}

eaad_status eaad_tangent_init(eaad_tangent **out, void *mem, size_t mem_bytes,
                              const eaad_tangent_config *config) {
    arena a;
    eaad_status status = check(config);
    if (status == EAAD_OK) status = arena_open(&a, mem, mem_bytes, eaad_tangent_size(config));
    if (status != EAAD_OK) return status;
    *out = arena_take(&a, sizeof **out);
    **out = lay_out_tangent(&a, config);
    return EAAD_OK;
}

eaad_status eaad_tangent_features(eaad_tangent *t, const int16_t *eeg, size_t n_samples,
                                  int32_t *features_q16) {
    if (n_samples < 1 || n_samples > MAX_WINDOW_SAMPLES) return EAAD_E_ARG;
    for (size_t i = 0; i < n_samples; i++) add_sample(t, eeg + i * t->n);
    return map_window(t, features_q16) ? EAAD_OK : EAAD_E_SINGULAR;
}

/* ---- The decoder ---- */

typedef struct {
    eaad_tangent tangent;
    const uint8_t *channel_health;
    size_t n_classes;
    int32_t familiar_q16; /* the squared distance from the training mean that it steers within */
    const int32_t *classes;
    int32_t *features_q16;
} riemannian;

static bool measure(const eaad_branch *b, size_t n_channels, eaad_model_lengths *lengths) {
    lengths->classifier =
        n_channels * n_channels + 1 + b->n_classes * (count_features(n_channels) + 1);
    return b->front_end.n_bands == 1;
}

static bool accepts(const eaad_model *m) { return m->classifier; }

static void *lay_out(arena *a, const eaad_engine_config *config, const uint8_t *channel_health) {
    const eaad_model *model = config->model;
    size_t n = model->n_channels, n_features = count_features(n);
    eaad_tangent_config tangent = {model->n_channels, model->classifier, config->isa};
    riemannian r = {.tangent = lay_out_tangent(a, &tangent),
                    .channel_health = channel_health,
                    .n_classes = model->branch.n_classes,
                    .familiar_q16 = model->classifier[n * n]};
    r.classes = arena_copy(a, model->classifier + n * n + 1,
                           r.n_classes * (n_features + 1) * sizeof *r.classes);
    r.features_q16 = arena_take(a, n_features * sizeof *r.features_q16);
    return arena_copy(a, &r, sizeof r);
}

static void step(void *state, const int16_t *row, bool usable) {
    if (usable) add_sample(&((riemannian *)state)->tangent, row);
}

/* A channel that is bad for any part of a window is left out of all of it. */
static void leave_out_bad_channels(void *state) {
    riemannian *r = state;
    for (size_t c = 0; c < r->tangent.n; c++)
        r->tangent.left_out[c] |= r->channel_health[c] != EAAD_CHANNEL_GOOD;
}

static int32_t likelihood_q16(const int32_t *weights, const int32_t *features_q16, size_t n) {
    int64_t sum = weights[n];
    for (size_t i = 0; i < n; i++) sum += round_shift((int64_t)weights[i] * features_q16[i], 16);
    return saturate(round_shift(sum, WEIGHT_BITS - 16), INT32_MAX - 1); /* not EAAD_NO_SCORE */
}

static bool score(void *state, int32_t *scores_q16) {
    riemannian *r = state;
    size_t n = count_features(r->tangent.n);
    bool mapped = map_window(&r->tangent, r->features_q16);
    leave_out_bad_channels(r);
    for (size_t k = 0; k < r->n_classes; k++)
        scores_q16[k] =
            mapped ? likelihood_q16(r->classes + k * (n + 1), r->features_q16, n) : EAAD_NO_SCORE;
    int64_t distance_q32 = 0;
    for (size_t i = 0; i < n; i++) distance_q32 += (int64_t)r->features_q16[i] * r->features_q16[i];
    return mapped && distance_q32 >> 16 < r->familiar_q16;
}

const decoder eaad_riemannian_decoder = {.measure = measure,
                                         .accepts = accepts,
                                         .lay_out = lay_out,
                                         .step = step,
                                         .health_changed = leave_out_bad_channels,
                                         .score = score};
