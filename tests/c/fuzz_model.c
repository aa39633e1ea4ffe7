/* Mutated model files into the reader, and every one that it accepts through the engine, while
 * electrodes fail, so that the solver and the filter repair meet whatever the file holds. */
#include "../../csrc/src/crc32.h"
#include "fuzzing.h"

enum { CRC_AT = 12, SIZE_AT = 8, HEADER_BYTES = 16, MUTANTS_PER_MODEL = 12, MAX_GROWTH = 64 };
enum { LAST_KIND = EAAD_SELF_TAUGHT };

static const int64_t MAX_SUM = ((int64_t)EAAD_MAX_CONDITIONED * EAAD_MAX_CONDITIONED) << 30;

typedef struct {
    uint8_t *bytes;
    size_t length;
} file;

static long n_mutants, n_run[LAST_KIND + 1], n_scored, n_with_bad_channels, n_resolved;

/* ---- Files that are well formed, with wild contents ---- */

/* A number within `limit`: zero, tiny, at the limit, or anything between. */
static int64_t wild(int64_t limit) {
    if (one_in(8)) return limit * within(1);
    return within(limit >> below(63));
}

/* Blocks of n by n: from a plausible covariance, through nearly singular ones, to sheer noise. */
static void fill_sums(int64_t *sums, size_t n_blocks, size_t n) {
    int64_t scale = MAX_SUM >> (one_in(4) ? 0 : below(55));
    int64_t common = one_in(2) ? 0 : scale - (scale >> below(20));
    int64_t spread = (scale - common) >> below(12);
    bool positive = !one_in(4), decays = one_in(2), sparse = one_in(6);
    for (size_t i = 0; i < n_blocks * n * n; i++) {
        bool diagonal = i / n % n == i % n && (i < n * n || !decays);
        sums[i] = (i < n * n || !decays ? common : 0) + within(spread);
        if (diagonal && positive) sums[i] = scale;
        if (sparse && one_in(n)) sums[i] = wild(MAX_SUM);
    }
}

/* Blocks of channels by channels, with a count and cross-products about them if the kind has any.
 */
static int64_t *wild_statistics(const eaad_model *model, size_t length) {
    size_t n = model->n_channels, n_lags = model->branch.n_lags, n_blocks = length / (n * n);
    if (eaad_kind_hears(model->branch.kind) && length) n_blocks = n_lags;
    if (model->branch.kind == EAAD_SELF_TAUGHT) n_blocks = 1 + EAAD_MAX_TALKERS;
    size_t first = model->branch.kind == EAAD_WHITENED ? 1 + n_lags * n : length - n_blocks * n * n;
    int64_t *statistics = malloc(length * sizeof *statistics), scale = MAX_SUM >> below(55);
    for (size_t i = 0; i < length; i++) statistics[i] = within(scale);
    if (first)
        statistics[0] = llabs(wild(model->branch.kind == EAAD_SELF_TAUGHT ? 1 << 20 : 1 << 30));
    fill_sums(statistics + first, n_blocks, n);
    if (model->branch.kind == EAAD_WHITENED)
        fill_sums(statistics + length - 4 * EAAD_WHITENED_SOUND_LAGS, EAAD_WHITENED_SOUND_LAGS, 2);
    if (model->branch.kind == EAAD_WHITENED && !one_in(4)) /* its lag 0 comes last */
        statistics[length - 4] = statistics[length - 1] = MAX_SUM;
    return statistics;
}

static int16_t *wild_weights(const eaad_model *model, size_t length) {
    size_t n_lags = eaad_kind_hears(model->branch.kind) ? model->branch.n_lags : 1;
    size_t longest = n_lags * model->n_channels, sound_taps = 2 * EAAD_WHITENED_SOUND_LAGS;
    if (model->branch.kind == EAAD_WHITENED && longest < sound_taps) longest = sound_taps;
    int64_t limit = EAAD_MAX_WEIGHT_SUM / (int64_t)longest;
    limit = (limit < INT16_MAX ? limit : INT16_MAX) >> (one_in(4) ? below(8) : 0);
    int16_t *weights = malloc(length * sizeof *weights);
    bool full = one_in(3);
    for (size_t i = 0; i < length; i++)
        weights[i] = (int16_t)(full ? limit * (one_in(2) ? 1 : -1) : wild(limit));
    return weights;
}

static int32_t *wild_classifier(size_t length) {
    int32_t *classifier = malloc(length * sizeof *classifier);
    int64_t limit = (int64_t)INT32_MAX >> (one_in(2) ? below(31) : 0);
    for (size_t i = 0; i < length; i++)
        classifier[i] = (int32_t)(one_in(8) ? -limit - 1 : wild(limit));
    return classifier;
}

static eaad_front_end wild_front_end(uint32_t n_bands) {
    eaad_front_end f = {.rate_hz = between(8, EAAD_MAX_RATE_HZ), .n_bands = n_bands};
    f.order = 2 * between(1, 2);
    f.delay_ms = one_in(3) ? (int32_t)wild(EAAD_MAX_DELAY_MS) : 0;
    for (size_t i = 0; i < n_bands; i++) {
        f.bands[i].high_mhz = between(1000, 500 * f.rate_hz);
        f.bands[i].low_mhz = below(f.bands[i].high_mhz);
    }
    return f;
}

/* Mostly small, because small is quick. */
static uint32_t wild_count(uint32_t usual, uint32_t most) {
    return one_in(100) ? most : between(1, one_in(20) ? most : usual);
}

static eaad_branch wild_branch(eaad_kind kind) {
    eaad_branch b = {.kind = kind, .strength_q16 = (uint32_t)llabs(wild(1 << 16))};
    bool hears = eaad_kind_hears(kind);
    b.front_end = wild_front_end(hears ? 1 : wild_count(2, EAAD_MAX_BANDS));
    b.reference = below(2);
    b.n_lags = hears || one_in(2) ? wild_count(6, EAAD_MAX_LAGS) : 0;
    bool plain = hears && kind != EAAD_MUSIC;
    b.n_filters = plain || one_in(4) ? 0 : wild_count(4, EAAD_MAX_FILTERS);
    b.n_classes = plain ? 0 : between(2, EAAD_MAX_DIRECTIONS);
    b.level_q16 = (uint32_t)llabs(wild(1 << 16));
    b.rms_q16 = (uint32_t)llabs(wild(1 << 16));
    if (kind == EAAD_STANET) b.front_end = wild_front_end(1), b.front_end.rate_hz = 64;
    if (kind == EAAD_WHITENED) b.reference = EAAD_REFERENCE_RECORDED;
    if (kind == EAAD_SELF_TAUGHT) b.n_classes = EAAD_MAX_TALKERS, b.front_end = wild_front_end(1);
    return b;
}

static file written(const eaad_model *model) {
    file f = {.length = eaad_model_write(model, NULL, 0)};
    if (f.length) eaad_model_write(model, f.bytes = malloc(f.length), f.length);
    return f;
}

/* Gives a model of one branch some of its arrays, and adds all three to `owned`. */
static void fill_wildly(eaad_model *model, void **owned) {
    eaad_model_lengths n;
    if (eaad_model_measure(&model->branch, model->n_channels, &n) != EAAD_OK) return;
    int16_t *weights = owned[0] = wild_weights(model, n.weights);
    int64_t *statistics = owned[1] = wild_statistics(model, n.statistics);
    int32_t *classifier = owned[2] = wild_classifier(n.classifier);
    if (model->branch.kind == EAAD_MUSIC) /* names must end */
        memset(classifier, 0, model->branch.n_classes * EAAD_INSTRUMENT_NAME_BYTES);
    for (size_t i = 0; model->branch.kind == EAAD_STANET && i < n.weights; i++) weights[i] /= 128;
    for (size_t i = 0; model->branch.kind == EAAD_STANET && i < n.classifier; i++)
        classifier[i] = (int32_t)between(1, EAAD_STANET_MAX_SHIFT);
    for (size_t i = 0; model->branch.kind == EAAD_SELF_TAUGHT && i < n.classifier; i++)
        classifier[i] = (int32_t)llabs(wild(1 << 16));
    model->weights = n.weights && !one_in(8) ? weights : NULL;
    model->statistics = n.statistics && !one_in(8) ? statistics : NULL;
    model->classifier = n.classifier ? classifier : NULL;
}

/* Its length is 0 if the settings happen to be refused. */
static file wild_file(void) {
    static const eaad_kind together[] = {EAAD_RECONSTRUCTION, EAAD_WHITENED, EAAD_SELF_TAUGHT};
    char names[2 * EAAD_MAX_CHANNELS] = {0};
    for (size_t c = 0; c < EAAD_MAX_CHANNELS; c++) names[2 * c] = (char)between(1, 127);
    eaad_kind kind = between(1, LAST_KIND);
    eaad_model model = {.channel_names = names, .n_companions = kind == EAAD_SELF_TAUGHT ? 2 : 0};
    void *owned[3 * EAAD_MAX_BRANCHES] = {0};
    for (size_t i = 0; i <= model.n_companions; i++) {
        eaad_model part = {.branch = wild_branch(model.n_companions ? together[i] : kind)};
        if (i == 0)
            model.n_channels = wild_count(12, EAAD_MAX_CHANNELS / (1 + part.branch.n_lags / 4));
        part.n_channels = model.n_channels;
        fill_wildly(&part, owned + 3 * i);
        eaad_model_set_part(&model, i, &part);
    }
    file f = written(&model);
    for (size_t i = 0; i < 3 * EAAD_MAX_BRANCHES; i++) free(owned[i]);
    return f;
}

/* ---- Mutation ---- */

static void put_word(file f, size_t at, uint32_t word) { memcpy(f.bytes + at, &word, sizeof word); }

/* A copy of just its own length, so that the sanitizer sees a read past the end. */
static file mutated(file original) {
    file f = {.length = original.length};
    if (one_in(4)) f.length = below(original.length + MAX_GROWTH) & (one_in(4) ? ~0u : ~7u);
    f.bytes = calloc(f.length, 1);
    memcpy(f.bytes, original.bytes, f.length < original.length ? f.length : original.length);
    for (uint32_t n = between(1, 4); n > 0 && f.length >= HEADER_BYTES; n--) {
        size_t settings_end = 320 < f.length ? 320 : f.length;
        size_t at = below(one_in(4) ? f.length : settings_end);
        if (one_in(3))
            f.bytes[at] ^= (uint8_t)(1 << below(8));
        else if (at / 4 < f.length / 4)
            put_word(f, at / 4 * 4, (uint32_t)wild(one_in(2) ? 40 : (int64_t)1 << 31));
    }
    return f;
}

static void repair(file f) {
    if (f.length < HEADER_BYTES) return;
    put_word(f, SIZE_AT, (uint32_t)f.length);
    put_word(f, CRC_AT, crc32_of(f.bytes + HEADER_BYTES, f.length - HEADER_BYTES));
}

/* ---- The engine ---- */

static void check_decision(const eaad_decision *d, const eaad_engine_config *config) {
    REQUIRE((d->talker == EAAD_NO_TALKER) || (d->state == EAAD_STATE_OK && d->talker >= 0 &&
                                              d->talker < (int32_t)config->steering.n_talkers));
    for (size_t k = 0; k < config->steering.n_talkers; k++) {
        REQUIRE(d->gains_mb[k] <= 0 && d->gains_mb[k] >= -(int32_t)config->steering.limit_mb);
        REQUIRE(d->p_q16[k] >= 0 && d->p_q16[k] <= 1 << 16);
        REQUIRE(d->p_direction_q16[k] >= 0 && d->p_direction_q16[k] <= 1 << 16);
    }
    static const uint8_t all_good[EAAD_MAX_CHANNELS];
    n_scored += d->scores_q16[0] != EAAD_NO_SCORE;
    n_with_bad_channels += memcmp(d->health, all_good, config->model->n_channels) != 0;
}

/* Each second, some other channels may be flat. */
static void stream(eaad_engine *engine, const eaad_engine_config *config, uint32_t seconds) {
    size_t n = config->model->n_channels;
    int32_t eeg[EAAD_MAX_CHANNELS] = {0}, envelopes[EAAD_MAX_TALKERS * EAAD_MAX_FEATURES];
    size_t n_envelopes = EAAD_MAX_TALKERS * eaad_branch_features(&config->model->branch);
    bool flat[EAAD_MAX_CHANNELS] = {0};
    int64_t amplitude = one_in(8) ? INT32_MAX : 2000;
    for (uint32_t second = 0; second < seconds; second++) {
        if (second % 8 == 1 || second % 8 == 2) flat[below(n)] = true;
        if (second % 8 == 3) memset(flat, 0, n);
        for (uint32_t t = 0; t < config->fs_mhz / 1000; t++) {
            for (size_t c = 0; c < n; c++) eeg[c] = flat[c] ? eeg[c] : (int32_t)within(amplitude);
            for (size_t k = 0; k < n_envelopes; k++) envelopes[k] = (int32_t)below(1 << 20);
            eaad_decision decision;
            if (eaad_engine_process(engine, eeg, envelopes, NULL, 1, &decision))
                check_decision(&decision, config);
        }
    }
}

/* Solved weights must keep the bound that the dot product needs. Sums that a file has put at their
 * limit may well outgrow it. */
static void check_learned(const eaad_engine *engine, const eaad_model *seed) {
    if (!eaad_kind_adapts(seed->branch.kind)) return;
    eaad_model model = *seed;
    eaad_model_lengths n;
    REQUIRE(eaad_model_measure(&model.branch, model.n_channels, &n) == EAAD_OK);
    int64_t *statistics = malloc(eaad_engine_statistics_length(engine) * sizeof *statistics);
    eaad_engine_learned(engine, &model, statistics);
    model.statistics = seed->statistics;
    for (size_t i = 0; i < model.n_companions; i++)
        model.companions[i].statistics = seed->companions[i].statistics;
    REQUIRE(eaad_model_check(&model) == EAAD_OK);
    n_resolved += seed->weights && memcmp(seed->weights, model.weights, 2 * n.weights) != 0;
    free(statistics);
}

static void run_engine(const eaad_model *model) {
    uint32_t n_classes = model->branch.n_classes;
    uint32_t n_talkers =
        n_classes >= 2 && n_classes <= EAAD_MAX_TALKERS ? n_classes : between(2, EAAD_MAX_TALKERS);
    eaad_engine_config config = {.model = model, .fs_mhz = between(64000, 128000)};
    config.steering = eaad_steering_defaults(n_talkers);
    if (n_classes == 1) memset(config.steering.directions, 0, EAAD_MAX_TALKERS);
    config.steering.hop_ms = between(EAAD_MIN_HOP_MS, 1000);
    config.adapt = eaad_kind_adapts(model->branch.kind) && one_in(2);
    config.isa = one_in(2) ? EAAD_ISA_PORTABLE : EAAD_ISA_BEST;
    size_t bytes = eaad_engine_size(&config);
    void *memory = malloc(bytes);
    eaad_engine *engine;
    REQUIRE(eaad_engine_init(&engine, memory, bytes, &config) == EAAD_OK);
    stream(engine, &config,
           config.adapt && one_in(model->n_companions ? 10 : 40)
               ? 90
               : 5); /* 90: past a segment's end */
    check_learned(engine, model);
    free(memory);
    for (size_t i = 0; i <= model->n_companions; i++)
        n_run[eaad_model_part(model, i).branch.kind]++;
}

static bool accepted(file f) {
    eaad_model model;
    if (eaad_model_read(&model, f.bytes, f.length) != EAAD_OK) return false;
    run_engine(&model);
    return true;
}

static void fuzz(file original) {
    REQUIRE(accepted(original));
    for (int i = 0; i < MUTANTS_PER_MODEL; i++, n_mutants++) {
        file f = mutated(original);
        REQUIRE(!accepted(f) ||
                (f.length == original.length && memcmp(f.bytes, original.bytes, f.length) == 0));
        if (i % 2) repair(f), accepted(f);
        free(f.bytes);
    }
}

int main(int argc, char **argv) {
    long count = start_fuzzing(argc, argv, 3000);
    while (n_mutants < count) {
        file original = wild_file();
        if (original.length) fuzz(original);
        free(original.bytes);
    }
    REQUIRE(n_scored > 0 && n_with_bad_channels > 0 && n_resolved > 0);
    printf("%ld mutated files; %ld windows scored, %ld with bad channels\n", n_mutants, n_scored,
           n_with_bad_channels);
    for (uint32_t kind = 1; kind <= LAST_KIND; kind++) {
        eaad_model_lengths n;
        if (eaad_model_measure(&(eaad_branch){.kind = kind}, 1, &n) == EAAD_E_KIND) continue;
        printf("kind %u: %ld models run\n", (unsigned)kind, n_run[kind]);
        REQUIRE(n_run[kind] > 0);
    }
    return 0;
}
