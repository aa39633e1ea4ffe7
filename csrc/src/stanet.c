/* STAnet (Su et al. 2022) in 16-bit integers; docs/direction.md gives its stages. */
#include "stanet.h"

#include "fixed.h"
#include "net/kernels.h"

enum {
    N_SAMPLES = EAAD_STANET_SAMPLES,
    N_LINES = 10,
    N_SQUEEZED = 8,
    N_TAPS = 5,
    N_FEATURES = 5,
    N_STEPS = SOFTMAX_ROWS, /* pairs of samples */
    N_KEYS = 50,
    PADDED_SAMPLES = N_SAMPLES + N_TAPS - 1,
    /* Keys and queries are each scaled by 128^-1/4 / 2, so that 50 products fit 31 bits. */
    KEY_SCALE_Q15 = 4871,
    AFFINITY_SHIFT = ACTIVATION_BITS - 2,
    /* The average's rounding error is the same on every channel, so the filters add it up. */
    REFERENCED_BITS = 2,
    MAX_LOGIT_Q16 = 1000 * ONE_Q16
};
_Static_assert(N_SAMPLES == 2 * N_STEPS, "pooling takes the larger of two samples");

enum { NORM, LINES, SQUEEZE, EXCITE, FILTERS, KEYS, QUERIES, VALUES, OUTPUT, N_LAYERS };

struct eaad_stanet {
    const net_kernels *kernels;
    net_layer layers[N_LAYERS];
    size_t n_channels;
    bool average_reference;
    /* A row for each channel. These and `features` have a row of zeros to make their count even. */
    int16_t *eeg, *mask; /* [N_SAMPLES] */
    int16_t *masked;     /* [PADDED_SAMPLES] */
    int16_t squeezed[N_SQUEEZED * N_SAMPLES], filtered[N_FEATURES * N_SAMPLES];
    int16_t features[(N_FEATURES + 1) * N_STEPS];
    int16_t projected[N_KEYS * N_STEPS], keys_by_step[N_STEPS * N_KEYS];
    int16_t attention_q15[N_STEPS * N_STEPS];
    int16_t values_by_step[N_STEPS * NET_LANES], attended[N_STEPS * NET_LANES];
};

/* ---- The model's arrays ---- */

/* A layer's shape as stored, where its inputs need not be even. */
static net_layer shape_of(size_t layer, size_t n_channels, size_t n_classes) {
    const size_t shapes[N_LAYERS][3] = {[NORM] = {n_channels, 1, 1},
                                        [LINES] = {N_LINES, 1, 1},
                                        [SQUEEZE] = {N_SQUEEZED, 1, n_channels},
                                        [EXCITE] = {n_channels, 1, N_SQUEEZED},
                                        [FILTERS] = {N_FEATURES, N_TAPS, n_channels},
                                        [KEYS] = {N_KEYS, 1, N_FEATURES},
                                        [QUERIES] = {N_KEYS, 1, N_FEATURES},
                                        [VALUES] = {N_FEATURES, 1, N_FEATURES},
                                        [OUTPUT] = {n_classes, N_STEPS, N_FEATURES}};
    const size_t *shape = shapes[layer];
    return (net_layer){.n_outputs = shape[0], .n_taps = shape[1], .n_inputs = shape[2]};
}

static size_t count_weights(net_layer l) { return l.n_outputs * l.n_taps * l.n_inputs; }

static void find_layers(const eaad_model *model, net_layer layers[N_LAYERS]) {
    const int16_t *next = model->weights;
    for (size_t i = 0; i < N_LAYERS; i++) {
        layers[i] = shape_of(i, model->n_channels, model->branch.n_classes);
        layers[i].weights = next;
        layers[i].biases = next + count_weights(layers[i]);
        layers[i].shift = model->classifier[i];
        next = layers[i].biases + layers[i].n_outputs;
    }
}

bool eaad_stanet_measure(const eaad_branch *b, size_t n_channels, eaad_model_lengths *lengths) {
    *lengths = (eaad_model_lengths){.classifier = N_LAYERS};
    for (size_t i = 0; i < N_LAYERS; i++) {
        net_layer shape = shape_of(i, n_channels, b->n_classes);
        lengths->weights += count_weights(shape) + shape.n_outputs;
    }
    return b->front_end.n_bands == 1 && b->front_end.rate_hz == N_SAMPLES;
}

static bool cannot_overflow(net_layer l) {
    size_t length = l.n_taps * l.n_inputs;
    for (size_t o = 0; o < l.n_outputs; o++) {
        int64_t total = 0;
        for (size_t i = 0; i < length; i++) total += abs64(l.weights[o * length + i]);
        if (total > EAAD_STANET_MAX_WEIGHT_SUM) return false;
    }
    return l.shift >= 1 && l.shift <= EAAD_STANET_MAX_SHIFT;
}

bool eaad_stanet_accepts(const eaad_model *model) {
    if (!model->weights || !model->classifier || model->statistics) return false;
    net_layer layers[N_LAYERS];
    find_layers(model, layers);
    for (size_t i = 0; i < N_LAYERS; i++)
        if (!cannot_overflow(layers[i])) return false;
    return true;
}

/* ---- Setting up ---- */

static const net_kernels *kernels_for(eaad_isa isa) {
    switch (eaad_isa_resolve(isa)) {
#ifdef EAAD_HAVE_NEON
    case EAAD_ISA_NEON:
        return &eaad_net_neon;
#endif
#ifdef EAAD_HAVE_AVX2
    case EAAD_ISA_AVX2:
    case EAAD_ISA_AVX512:
        return &eaad_net_avx2;
#endif
    default:
        return &eaad_net_portable;
    }
}

/* A copy with an even number of inputs. */
static net_layer copy_layer(arena *a, net_layer stored) {
    net_layer l = stored;
    l.n_inputs = round_up(stored.n_inputs, 2);
    int16_t *weights = arena_take(a, count_weights(l) * sizeof *weights);
    for (size_t row = 0; weights && row < l.n_outputs * l.n_taps; row++)
        memcpy(weights + row * l.n_inputs, stored.weights + row * stored.n_inputs,
               stored.n_inputs * sizeof *weights);
    l.weights = weights;
    l.biases = arena_copy(a, stored.biases, l.n_outputs * sizeof *l.biases);
    return l;
}

eaad_stanet *eaad_stanet_lay_out(arena *a, const eaad_model *model, eaad_isa isa) {
    eaad_stanet *net = arena_take(a, sizeof *net);
    size_t column_bytes = round_up(model->n_channels, 2) * sizeof(int16_t);
    int16_t *eeg = arena_take(a, N_SAMPLES * column_bytes);
    int16_t *mask = arena_take(a, N_SAMPLES * column_bytes);
    int16_t *masked = arena_take(a, PADDED_SAMPLES * column_bytes);
    net_layer layers[N_LAYERS];
    find_layers(model, layers);
    for (size_t i = 0; i < N_LAYERS; i++) layers[i] = copy_layer(a, layers[i]);
    if (!net) return NULL;
    net->kernels = kernels_for(isa);
    memcpy(net->layers, layers, sizeof layers);
    net->n_channels = model->n_channels;
    net->average_reference = model->branch.reference == EAAD_REFERENCE_AVERAGE;
    net->eeg = eeg;
    net->mask = mask;
    net->masked = masked;
    return net;
}

static eaad_status check(const eaad_stanet_config *config) {
    if (!config->model) return EAAD_E_ARG;
    if (config->model->branch.kind != EAAD_STANET) return EAAD_E_KIND;
    return eaad_isa_available(config->isa) ? eaad_model_check(config->model) : EAAD_E_ISA;
}

size_t eaad_stanet_size(const eaad_stanet_config *config) {
    if (check(config) != EAAD_OK) return 0;
    arena a = {0};
    eaad_stanet_lay_out(&a, config->model, config->isa);
    return arena_size(&a);
}

eaad_status eaad_stanet_init(eaad_stanet **out, void *mem, size_t mem_bytes,
                             const eaad_stanet_config *config) {
    arena a;
    eaad_status status = check(config);
    if (status == EAAD_OK) status = arena_open(&a, mem, mem_bytes, eaad_stanet_size(config));
    if (status == EAAD_OK) *out = eaad_stanet_lay_out(&a, config->model, config->isa);
    return status;
}

/* ---- Inference ---- */

static void transpose(const int16_t *in, size_t n_rows, size_t n_columns, int16_t *out,
                      size_t out_stride) {
    for (size_t column = 0; column < n_columns; column++)
        for (size_t row = 0; row < n_rows; row++)
            out[column * out_stride + row] = in[row * n_columns + column];
}

static bool is_silent(const int16_t *row) {
    static const int16_t silence[N_SAMPLES];
    return memcmp(row, silence, sizeof silence) == 0;
}

/* A silent channel is a bad one: it stays out of the average, and stays silent. The results have
 * REFERENCED_BITS fraction bits, for which conditioned samples leave room. */
static void subtract_average(int16_t *eeg, size_t n_channels) {
    int32_t means[N_SAMPLES] = {0}, n_good = 0;
    const int16_t *end = eeg + n_channels * N_SAMPLES;
    for (const int16_t *row = eeg; row < end; row += N_SAMPLES) {
        n_good += !is_silent(row);
        for (size_t t = 0; t < N_SAMPLES; t++) means[t] += row[t];
    }
    for (size_t t = 0; t < N_SAMPLES && n_good; t++) {
        int32_t sum = means[t] * (1 << REFERENCED_BITS);
        means[t] = (sum + (sum < 0 ? -n_good : n_good) / 2) / n_good;
    }
    for (int16_t *row = eeg; row < end; row += N_SAMPLES) {
        if (is_silent(row)) continue;
        for (size_t t = 0; t < N_SAMPLES; t++)
            row[t] = (int16_t)clamp32(row[t] * (1 << REFERENCED_BITS) - means[t], INT16_MAX);
    }
}

static void normalise(eaad_stanet *net, const int16_t *window) {
    transpose(window, N_SAMPLES, net->n_channels, net->eeg, N_SAMPLES);
    net_layer line = net->layers[NORM];
    if (net->average_reference) {
        subtract_average(net->eeg, net->n_channels);
        line.shift += REFERENCED_BITS;
    }
    line.n_outputs = 1;
    for (size_t c = 0; c < net->n_channels; c++, line.weights += line.n_inputs, line.biases++) {
        int16_t *row = net->eeg + c * N_SAMPLES;
        net->kernels->max_of_lines(&line, row, row, N_SAMPLES);
    }
}

static void dense_elu(const eaad_stanet *net, size_t layer, const int16_t *in, int16_t *out,
                      size_t width) {
    net->kernels->convolve(&net->layers[layer], in, width, out, width);
    net->kernels->elu(out, net->layers[layer].n_outputs * width);
}

/* Here and in pooling the maximum comes before the activation, which rises, so it is the same. */
static void attend_to_channels(eaad_stanet *net) {
    size_t n = net->n_channels * N_SAMPLES;
    net->kernels->max_of_lines(&net->layers[LINES], net->eeg, net->mask, n);
    net->kernels->elu(net->mask, n);
    dense_elu(net, SQUEEZE, net->mask, net->squeezed, N_SAMPLES);
    dense_elu(net, EXCITE, net->squeezed, net->mask, N_SAMPLES);
    for (size_t c = 0; c < net->n_channels; c++)
        net->kernels->multiply(net->mask + c * N_SAMPLES, net->eeg + c * N_SAMPLES,
                               net->masked + c * PADDED_SAMPLES + N_TAPS / 2, N_SAMPLES);
}

static void filter_and_pool(eaad_stanet *net) {
    net->kernels->convolve(&net->layers[FILTERS], net->masked, PADDED_SAMPLES, net->filtered,
                           N_SAMPLES);
    for (size_t i = 0; i < N_FEATURES * N_STEPS; i++)
        net->features[i] = (int16_t)max64(net->filtered[2 * i], net->filtered[2 * i + 1]);
    net->kernels->tanh(net->features, N_FEATURES * N_STEPS);
}

/* out[N_STEPS][width] = left[N_STEPS][depth] right[depth][width] / 2^shift */
static void multiply_matrices(const eaad_stanet *net, const int16_t *left, const int16_t *right,
                              size_t depth, int shift, int16_t *out, size_t width) {
    static const int16_t no_biases[N_STEPS];
    net_layer layer = {left, no_biases, N_STEPS, 1, depth, shift};
    net->kernels->convolve(&layer, right, width, out, width);
}

static void project_and_scale(eaad_stanet *net, size_t layer) {
    static const int16_t weights[] = {KEY_SCALE_Q15, 0}, no_bias = 0;
    static const net_layer scale = {weights, &no_bias, 1, 1, 2, 15};
    dense_elu(net, layer, net->features, net->projected, N_STEPS);
    net->kernels->max_of_lines(&scale, net->projected, net->projected, N_KEYS * N_STEPS);
}

/* Overflow: none. Values are within 2^10, so 32 products with the attention stay within 2^30. */
static void attend_to_time(eaad_stanet *net) {
    project_and_scale(net, KEYS);
    transpose(net->projected, N_KEYS, N_STEPS, net->keys_by_step, N_KEYS);
    project_and_scale(net, QUERIES);
    multiply_matrices(net, net->keys_by_step, net->projected, N_KEYS, AFFINITY_SHIFT,
                      net->attention_q15, N_STEPS);
    net->kernels->softmax(net->attention_q15, N_STEPS);

    net->kernels->convolve(&net->layers[VALUES], net->features, N_STEPS, net->projected, N_STEPS);
    net->kernels->tanh(net->projected, N_FEATURES * N_STEPS);
    transpose(net->projected, N_FEATURES, N_STEPS, net->values_by_step, NET_LANES);
    multiply_matrices(net, net->attention_q15, net->values_by_step, N_STEPS, 15, net->attended,
                      NET_LANES);
}

static int32_t logit_q16(const eaad_stanet *net, size_t k) {
    const net_layer *l = &net->layers[OUTPUT];
    int64_t sum = scale_pow2(l->biases[k], l->shift);
    for (size_t step = 0; step < N_STEPS; step++) {
        const int16_t *weights = l->weights + (k * N_STEPS + step) * l->n_inputs;
        for (size_t f = 0; f < N_FEATURES; f++)
            sum += weights[f] * net->attended[step * NET_LANES + f];
    }
    return saturate(scale_pow2(sum, 16 - ACTIVATION_BITS - l->shift), MAX_LOGIT_Q16);
}

void eaad_stanet_process(eaad_stanet *net, const int16_t *window, int32_t *logits_q16) {
    normalise(net, window);
    attend_to_channels(net);
    filter_and_pool(net);
    attend_to_time(net);
    for (size_t k = 0; k < net->layers[OUTPUT].n_outputs; k++) logits_q16[k] = logit_q16(net, k);
}

void eaad_stanet_attention(const eaad_stanet *net, int32_t *attention_q16) {
    for (size_t c = 0; c < net->n_channels; c++) {
        int64_t sum = 0;
        for (size_t t = 0; t < N_SAMPLES; t++) sum += abs64(net->mask[c * N_SAMPLES + t]);
        attention_q16[c] = (int32_t)(scale_pow2(sum, 16 - ACTIVATION_BITS) / N_SAMPLES);
    }
}
