/* time_blocks MODEL SAMPLES FS BLOCK: the seconds that the engine takes for SAMPLES, in calls of
 * BLOCK samples. SAMPLES holds int32 EEG [n][n_channels], and then envelopes [n][2]. */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "edgeaad.h"

static size_t read_file(const char *path, void *bytes, size_t capacity) {
    FILE *file = fopen(path, "rb");
    return file ? fread(bytes, 1, capacity, file) : 0;
}

int main(int argc, char **argv) {
    static uint64_t file[1 << 18], memory[1 << 18];
    static int32_t samples[1 << 20];
    static eaad_decision decisions[1 << 10];
    eaad_model model;
    if (argc != 5 || eaad_model_read(&model, file, read_file(argv[1], file, sizeof file))) return 2;
    size_t width = model.n_channels, block = (size_t)atoi(argv[4]);
    size_t n = read_file(argv[2], samples, sizeof samples) / sizeof *samples / (width + 2);
    eaad_engine_config config = {.model = &model,
                                 .fs_mhz = (uint32_t)atoi(argv[3]) * 1000,
                                 .steering = eaad_steering_defaults(2)};
    eaad_engine *engine;
    if (eaad_engine_init(&engine, memory, sizeof memory, &config)) return 2;

    clock_t start = clock();
    for (size_t t = 0; t + block <= n; t += block)
        eaad_engine_process(engine, samples + t * width, samples + n * width + t * 2, NULL, block,
                            decisions);
    printf("%f\n", (double)(clock() - start) / CLOCKS_PER_SEC);
}
