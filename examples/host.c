/* A host in C: EEG and the talkers' audio in, gains out.
 *
 *   host MODEL EEG FS AUDIO AUDIO_FS [STATE]
 *
 * EEG holds int32 rows of the model's channels, in 1/64 uV. AUDIO holds int16 rows of two talkers.
 * With STATE the engine adapts: it goes on from that file if there is one, and saves to it. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include <edgeaad.h>

enum {
    N_TALKERS = 2,
    BLOCK_FRAMES = 512,
    MAX_SAMPLES = 1 + BLOCK_FRAMES * EAAD_MAX_FS_HZ / EAAD_MIN_AUDIO_FS_HZ,
    MAX_DECISIONS = 1 + BLOCK_FRAMES * 1000 / EAAD_MIN_AUDIO_FS_HZ / EAAD_MIN_HOP_MS
};

static void require(bool holds, const char *what) {
    if (holds) return;
    perror(what);
    exit(2);
}

static void check(eaad_status status) {
    if (status == EAAD_OK) return;
    fprintf(stderr, "%s\n", eaad_status_text(status));
    exit(2);
}

static void *allocate(size_t size) {
    void *memory = malloc(size + 1); /* a refused configuration has size 0, and init says why */
    require(memory, "malloc");
    return memory;
}

static FILE *open_file(const char *path, const char *mode) {
    FILE *file = fopen(path, mode);
    require(file, path);
    return file;
}

/* Returns the file's bytes, which `model` points into. */
static void *load(eaad_model *model, const char *model_path, const char *state_path) {
    FILE *file = state_path ? fopen(state_path, "rb") : NULL;
    require(file || !state_path || errno == ENOENT, state_path);
    if (!file) file = open_file(model_path, "rb");
    require(fseek(file, 0, SEEK_END) == 0, "fseek");
    size_t size = (size_t)ftell(file);
    rewind(file);
    void *bytes = allocate(size);
    check(eaad_model_read(model, bytes, fread(bytes, 1, size, file)));
    fclose(file);
    return bytes;
}

static void save(const eaad_engine *engine, eaad_model model, const char *path) {
    int64_t *statistics = allocate(eaad_engine_statistics_length(engine) * sizeof *statistics);
    eaad_engine_learned(engine, &model, statistics);
    size_t size = eaad_model_write(&model, NULL, 0);
    void *bytes = allocate(size);
    eaad_model_write(&model, bytes, size);
    FILE *file = open_file(path, "wb"); /* a product writes a draft, and renames it */
    require(fwrite(bytes, size, 1, file) == 1 && fclose(file) == 0, path);
    free(bytes);
    free(statistics);
}

static void stream(eaad_envelope *envelope, eaad_engine *engine, size_t n_channels, FILE *eeg_file,
                   FILE *audio_file) {
    static int16_t audio[BLOCK_FRAMES * N_TALKERS];
    static int32_t eeg[MAX_SAMPLES * EAAD_MAX_CHANNELS], envelopes[MAX_SAMPLES * N_TALKERS];
    eaad_decision decisions[MAX_DECISIONS];
    size_t n;
    while ((n = fread(audio, N_TALKERS * sizeof *audio, BLOCK_FRAMES, audio_file)) > 0) {
        n = eaad_envelope_process(envelope, audio, n, envelopes);
        n = fread(eeg, n_channels * sizeof *eeg, n, eeg_file);
        n = eaad_engine_process(engine, eeg, envelopes, NULL, n, decisions);
        for (const eaad_decision *d = decisions; d < decisions + n; d++)
            printf("%lu ms: talker %d, p %ld/65536, gains %d %d mB\n", (unsigned long)d->t_ms,
                   (int)d->talker, (long)d->p_q16[0], d->gains_mb[0], d->gains_mb[1]);
    }
}

int main(int argc, char **argv) {
    if (argc != 6 && argc != 7) {
        fputs("usage: host MODEL EEG FS AUDIO AUDIO_FS [STATE]\n", stderr);
        return 2;
    }
    const char *state_path = argv[6];
    eaad_model model;
    void *model_memory = load(&model, argv[1], state_path);
    if (eaad_branch_features(&model.branch) != 1) {
        fputs("this example gives one envelope a talker, and a music model takes more\n", stderr);
        return 2;
    }
    if (state_path) eaad_model_add_self_taught(&model);

    eaad_engine_config config = {.model = &model,
                                 .fs_mhz = (uint32_t)atoi(argv[3]) * 1000,
                                 .steering = eaad_steering_defaults(N_TALKERS),
                                 .adapt = state_path != NULL};
    eaad_engine *engine;
    size_t size = eaad_engine_size(&config);
    void *engine_memory = allocate(size);
    check(eaad_engine_init(&engine, engine_memory, size, &config));

    eaad_envelope_config audio = {
        .audio_fs_hz = (uint32_t)atoi(argv[5]), .fs_mhz = config.fs_mhz, .n_talkers = N_TALKERS};
    eaad_envelope *envelope;
    size = eaad_envelope_size(&audio);
    void *envelope_memory = allocate(size);
    check(eaad_envelope_init(&envelope, envelope_memory, size, &audio));

    stream(envelope, engine, model.n_channels, open_file(argv[2], "rb"), open_file(argv[4], "rb"));
    if (state_path) save(engine, model, state_path);
    free(envelope_memory);
    free(engine_memory);
    free(model_memory);
    return 0;
}
