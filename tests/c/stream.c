/* Seeded signals through the whole library, printing digests that every build must agree on.
 *
 *   stream ISA SECONDS check   every stage, on awkward shapes and with faults in the signals
 *   stream ISA SECONDS load    the reference stream: 16 channels at 125 Hz, two talkers at 16 kHz,
 *                              adapting, in blocks of 40 ms */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "edgeaad.h"

enum { EXIT_UNAVAILABLE = 77, BLOCKS_PER_SECOND = 25, MAX_BLOCK = 100, MAX_FRAMES = 2000 };

#define REQUIRE(condition)                                                                         \
    ((condition) ? (void)0 : (fprintf(stderr, "line %d: %s\n", __LINE__, #condition), exit(1)))

static uint64_t digest;
static uint32_t seed = 1;

static void absorb(int64_t value) { digest = (digest ^ (uint64_t)value) * 0x100000001B3 + 1; }

static int32_t noise(int bits) {
    seed = seed * 1664525 + 1013904223;
    return (int32_t)seed >> (32 - bits);
}

static void absorb_decision(const eaad_decision *d, size_t n_talkers) {
    absorb(d->state);
    absorb(d->talker);
    for (size_t k = 0; k < n_talkers; k++) {
        REQUIRE(d->gains_mb[k] <= 0 && d->gains_mb[k] >= -1200);
        absorb(d->scores_q16[k]);
        absorb(d->p_q16[k]);
        absorb(d->p_direction_q16[k]);
        absorb(d->gains_mb[k]);
    }
}

typedef struct {
    uint32_t n_channels, fs_hz, n_talkers, audio_fs_hz;
} shape;

typedef struct {
    shape shape;
    void *engine_memory, *envelope_memory;
    eaad_engine *engine;
    eaad_envelope *envelope;
    size_t n_scored;
} rig;

static rig open_rig(shape s, const eaad_model *model, eaad_isa isa) {
    rig r = {.shape = s};
    eaad_engine_config engine = {.model = model,
                                 .fs_mhz = 1000 * s.fs_hz,
                                 .steering = eaad_steering_defaults(s.n_talkers),
                                 .isa = isa};
    eaad_envelope_config envelope = {.audio_fs_hz = s.audio_fs_hz,
                                     .fs_mhz = engine.fs_mhz,
                                     .n_talkers = s.n_talkers,
                                     .isa = isa};
    size_t engine_bytes = eaad_engine_size(&engine), envelope_bytes = eaad_envelope_size(&envelope);
    r.engine_memory = malloc(engine_bytes);
    r.envelope_memory = malloc(envelope_bytes);
    REQUIRE(eaad_engine_init(&r.engine, r.engine_memory, engine_bytes, &engine) == EAAD_OK);
    REQUIRE(eaad_envelope_init(&r.envelope, r.envelope_memory, envelope_bytes, &envelope) ==
            EAAD_OK);
    return r;
}

static void close_rig(rig *r, const char *name) {
    printf("%s, %" PRIu32 " channels at %" PRIu32 " Hz: %016" PRIx64 "\n", name,
           r->shape.n_channels, r->shape.fs_hz, digest);
    free(r->engine_memory);
    free(r->envelope_memory);
}

static int16_t audio[2 * MAX_FRAMES * EAAD_MAX_TALKERS];
static int32_t eeg[2 * MAX_BLOCK * EAAD_MAX_CHANNELS], envelopes[MAX_BLOCK * EAAD_MAX_TALKERS];

static size_t hear(rig *r, const int16_t *frames) {
    size_t n_frames = r->shape.audio_fs_hz / BLOCKS_PER_SECOND;
    return eaad_envelope_process(r->envelope, frames, n_frames, envelopes);
}

static void decode(rig *r, const int32_t *samples, const uint8_t *mask, size_t n) {
    eaad_decision decision;
    if (!eaad_engine_process(r->engine, samples, envelopes, mask, n, &decision)) return;
    absorb_decision(&decision, r->shape.n_talkers);
    r->n_scored += decision.scores_q16[0] != EAAD_NO_SCORE;
}

/* Blocks are drawn from buffers filled once, so that making them costs next to nothing. */
static void run_load(eaad_isa isa, int seconds) {
    for (size_t i = 0; i < sizeof audio / sizeof *audio; i++) audio[i] = (int16_t)noise(13);
    for (size_t i = 0; i < sizeof eeg / sizeof *eeg; i++) eeg[i] = noise(12);
    eaad_model model = eaad_model_blank(16, NULL);
    rig r = open_rig((shape){16, 125, 2, 16000}, &model, isa);
    for (int block = 0; block < seconds * BLOCKS_PER_SECOND; block++) {
        size_t n = hear(&r, audio + 4096 + noise(13));
        decode(&r, eeg + 8192 + noise(14), NULL, n);
    }
    close_rig(&r, "load");
}

/* EEG that follows talker 0, with offsets, a stretch at the integers' limits, and losses. */
static void run_faulty_stream(rig *r, int seconds) {
    shape s = r->shape;
    uint8_t mask[MAX_BLOCK];
    for (int block = 0; block < seconds * BLOCKS_PER_SECOND; block++) {
        int second = block / BLOCKS_PER_SECOND;
        for (size_t k = 0; k < s.n_talkers; k++) {
            int bits = 12 + noise(3);
            for (size_t i = 0; i < s.audio_fs_hz / BLOCKS_PER_SECOND; i++)
                audio[i * s.n_talkers + k] = (int16_t)noise(second == 5 ? 16 : bits);
        }
        size_t n = hear(r, audio);
        for (size_t t = 0; t < n; t++) {
            bool lost = second == 8 || noise(7) == 0;
            mask[t] = lost ? EAAD_AUDIO_VALID : EAAD_AUDIO_VALID | EAAD_EEG_VALID;
            for (int32_t c = 0; c < (int32_t)s.n_channels; c++) {
                int32_t response = envelopes[t * s.n_talkers] / 8192 * (c % 3 - 1);
                int32_t extreme = (block / 3 + c) % 2 ? INT32_MAX : INT32_MIN;
                eeg[t * s.n_channels + (size_t)c] =
                    second == 5 ? extreme : 40000 * c + response + noise(11);
            }
        }
        decode(r, eeg, mask, n);
    }
}

static void absorb_part(const eaad_model *part) {
    eaad_model_lengths n;
    REQUIRE(part->weights && eaad_model_measure(&part->branch, part->n_channels, &n) == EAAD_OK);
    for (size_t i = 0; i < n.statistics; i++) absorb(part->statistics[i]);
    for (size_t i = 0; i < n.weights; i++) absorb(part->weights[i]);
}

static void check_learning(shape s, eaad_isa isa, int seconds, bool alone) {
    eaad_model model = eaad_model_blank(s.n_channels, NULL);
    if (alone) model.n_companions = 0;
    rig r = open_rig(s, &model, isa);
    run_faulty_stream(&r, seconds);
    int64_t *statistics = malloc(eaad_engine_statistics_length(r.engine) * sizeof *statistics);
    eaad_engine_learned(r.engine, &model, statistics);
    REQUIRE(r.n_scored > 0 && eaad_model_check(&model) == EAAD_OK);
    /* One channel has no direction. */
    for (size_t i = 0; i <= model.n_companions && (i < 2 || s.n_channels > 1); i++) {
        eaad_model part = eaad_model_part(&model, i);
        absorb_part(&part);
    }
    free(statistics);
    close_rig(&r, alone ? "reconstruction" : "three branches");
}

static void check_direction(shape s, eaad_isa isa) {
    enum { N_BANDS = 3, N_FILTERS = 4, N_FEATURES = N_BANDS * N_FILTERS };
    static int16_t weights[N_FEATURES * EAAD_MAX_CHANNELS];
    static int32_t classifier[2 * N_FEATURES + EAAD_MAX_TALKERS * (N_FEATURES + 1)];
    for (size_t i = 0; i < sizeof weights / sizeof *weights; i++) weights[i] = (int16_t)noise(13);
    for (size_t i = 0; i < sizeof classifier / sizeof *classifier; i++) classifier[i] = noise(15);
    eaad_model model = {
        .n_channels = s.n_channels,
        .branch = {.kind = EAAD_CSP,
                   .front_end = {64, 4, N_BANDS, {{1000, 4000}, {12000, 30000}, {26000, 30000}}},
                   .n_filters = N_FILTERS,
                   .n_classes = s.n_talkers},
        .weights = weights,
        .classifier = classifier};
    rig r = open_rig(s, &model, isa);
    run_faulty_stream(&r, 12);
    REQUIRE(r.n_scored > 0);
    close_rig(&r, "direction");
}

static void check_riemannian(shape s, eaad_isa isa) {
    eaad_model model = {.n_channels = s.n_channels,
                        .branch = {.kind = EAAD_RIEMANNIAN,
                                   .front_end = {64, 4, 1, {{12000, 30000}}},
                                   .n_classes = s.n_talkers}};
    eaad_model_lengths lengths;
    REQUIRE(eaad_model_measure(&model.branch, s.n_channels, &lengths) == EAAD_OK);
    int32_t *classifier = malloc(lengths.classifier * sizeof *classifier);
    for (size_t i = 0; i < lengths.classifier; i++) classifier[i] = noise(20);
    for (size_t c = 0; c < s.n_channels; c++) classifier[c * (s.n_channels + 1)] = 1 << 23;
    classifier[s.n_channels * s.n_channels] = INT32_MAX;
    model.classifier = classifier;
    rig r = open_rig(s, &model, isa);
    run_faulty_stream(&r, 12);
    REQUIRE(r.n_scored > 0);
    free(classifier);
    close_rig(&r, "riemannian");
}

static void check_stanet(shape s, eaad_isa isa) {
    static const int32_t shifts[] = {4, 7, 9, 8, 9, 6, 6, 7, 9};
    eaad_model model = {.n_channels = s.n_channels,
                        .branch = {.kind = EAAD_STANET,
                                   .front_end = {64, 4, 1, {{1000, 30000}}},
                                   .reference = s.n_channels > 1,
                                   .n_classes = s.n_talkers},
                        .classifier = shifts};
    eaad_model_lengths lengths;
    REQUIRE(eaad_model_measure(&model.branch, s.n_channels, &lengths) == EAAD_OK);
    int16_t *weights = malloc(lengths.weights * sizeof *weights);
    for (size_t i = 0; i < lengths.weights; i++) weights[i] = (int16_t)noise(9);
    model.weights = weights;
    rig r = open_rig(s, &model, isa);
    run_faulty_stream(&r, 12);
    REQUIRE(r.n_scored > 0);
    free(weights);
    close_rig(&r, "stanet");
}

static void run_checks(eaad_isa isa, int seconds) {
    enum { SECONDS_TO_SOLVE = 72 }; /* a minute of usable signal, and the faults */
    static const shape shapes[] = {
        {16, 125, 2, 16000}, {1, 64, 3, 8000}, {23, 2048, 2, 44100}, {67, 250, 4, 8000}};
    for (size_t i = 0; i < sizeof shapes / sizeof *shapes; i++) {
        int length = seconds > SECONDS_TO_SOLVE ? seconds : SECONDS_TO_SOLVE;
        if (i < 2) check_learning(shapes[i], isa, length, true);
        check_learning(shapes[i], isa, length, false);
        check_direction(shapes[i], isa);
        check_riemannian(shapes[i], isa);
        check_stanet(shapes[i], isa);
    }
}

int main(int argc, char **argv) {
    static const char *const names[] = {"best", "portable", "neon", "avx2", "avx512"};
    REQUIRE(argc == 4);
    eaad_isa isa = EAAD_ISA_BEST;
    while (isa < EAAD_ISA_AVX512 && strcmp(argv[1], names[isa]) != 0) isa++;
    REQUIRE(strcmp(argv[1], names[isa]) == 0);
    if (!eaad_isa_available(isa)) return EXIT_UNAVAILABLE;
    (strcmp(argv[3], "load") == 0 ? run_load : run_checks)(isa, atoi(argv[2]));
    return 0;
}
