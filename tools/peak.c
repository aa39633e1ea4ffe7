/* The hot AVX2 kernels' multiply-adds a second, beside the most that this processor can do with
 * the same instructions on registers alone. `python tools/performance.py --peak` runs it. */
#include <immintrin.h>
#include <stdio.h>
#include <time.h>

#include "audio/kernels.h"
#include "eeg/kernels.h"

enum { ROUNDS = 400, STEPS = 4096, TICKS = 256, CHAINS = 12 };
enum { CHANNELS = 64, ROW = 2 * (CHANNELS + 8), TAPS = 64, WIDTH = 24, ORDER = 9 * CHANNELS };

/* The empty statement hides from the compiler that the factors never change. */
#define PEAK(name, multiply, add)                                                                  \
    static void name(void) {                                                                       \
        __m256i x = _mm256_set1_epi16(1), sums[CHAINS] = {0};                                      \
        for (int step = 0; step < STEPS; step++) {                                                 \
            _Pragma("GCC unroll 12") for (int i = 0; i < CHAINS; i++) {                            \
                __asm__ volatile("" : "+x"(x));                                                    \
                sums[i] = add(sums[i], multiply(x, x));                                            \
                __asm__ volatile("" : "+x"(sums[i]));                                              \
            }                                                                                      \
        }                                                                                          \
    }
PEAK(peak_pairs, _mm256_madd_epi16, _mm256_add_epi32)
PEAK(peak_q15, _mm256_mulhrs_epi16, _mm256_add_epi16)

static void peak_floats(void) {
    __m256 x = _mm256_setzero_ps(), sums[CHAINS] = {0};
    for (int step = 0; step < STEPS; step++) {
#pragma GCC unroll 12
        for (int i = 0; i < CHAINS; i++) {
            sums[i] = _mm256_fmadd_ps(x, x, sums[i]);
            __asm__ volatile("" : "+x"(sums[i]));
        }
    }
}

/* No kernel's speed depends on its values, so most are left at 0. */
static _Alignas(64) int16_t shorts[1 << 15], short_panels[ORDER * ORDER];
static _Alignas(64) int32_t panels[ORDER * ORDER];
static _Alignas(64) int64_t sums[CHANNELS * CHANNELS];
static const eeg_kernels *eeg;

static void sum_bands(void) {
    static const gammatone_bank bank;
    static complex_bands stages[2][GAMMATONE_ORDER];
    for (int i = 0; i < TICKS; i++)
        eaad_audio_avx2.sum_bands(&bank, stages[i % 2], shorts, shorts + AUDIO_LANES);
}

static void combine(void) {
    pair_table halves = {shorts, 4 * WIDTH, 2 * WIDTH};
    for (int i = 0; i < TICKS; i++) eeg->combine(panels, halves, shorts, 16, TAPS / 2);
}

static void add_products(void) {
    pair_table table = {shorts, 2 * ROW, CHANNELS};
    eeg->add_products(sums, CHANNELS, table, table, PRODUCT_STEPS);
}

static void factor_rows(void) {
    static const int32_t identity[OCTET + ORDER] = {[OCTET] = 1 << 28};
    static reciprocal pivots[ORDER];
    cholesky factor = {ORDER, ORDER / OCTET, 0, INT64_MAX, panels, short_panels, pivots};
    for (size_t first = 0; first < ORDER; first += FACTOR_ROWS) {
        const int32_t *rows[FACTOR_ROWS];
        for (size_t r = 0; r < FACTOR_ROWS; r++) rows[r] = identity + OCTET - (first + r) % OCTET;
        eeg->factor_rows(&factor, first, rows);
    }
}

static double seconds_of(void (*work)(void)) {
    struct timespec start, end;
    clock_gettime(CLOCK_MONOTONIC, &start);
    work();
    clock_gettime(CLOCK_MONOTONIC, &end);
    return (double)(end.tv_sec - start.tv_sec) + 1e-9 * (double)(end.tv_nsec - start.tv_nsec);
}

/* Kernel and peak take turns, and the best time of each counts. */
static void compare(const char *name, void (*kernel)(void), double n, void (*peak)(void),
                    int lanes) {
    double ours = 0, most = 0;
    for (int round = 0; round < ROUNDS; round++) {
        double rate = n / seconds_of(kernel), limit = lanes * CHAINS * STEPS / seconds_of(peak);
        ours = rate > ours ? rate : ours;
        most = limit > most ? limit : most;
    }
    printf("| %s | %.1f | %.1f | %.0f %% |\n", name, ours / 1e9, most / 1e9, 100 * ours / most);
}

int main(void) {
    if (!(eeg = eaad_eeg_kernels(EAAD_ISA_AVX2))) return puts("this CPU has no AVX2"), 0;
    puts("| Kernel | 10⁹ multiply-adds a second | Peak | Share |\n|---|--:|--:|--:|");
    /* A stage takes 6 products, but the first 5, and the mean takes one. */
    compare("`sum_bands`, the gammatone bank, 16 bits", sum_bands,
            TICKS * TICK_SAMPLES * N_BANDS * 6 * GAMMATONE_ORDER, peak_q15, 16);
    compare("`combine`, the EEG's resampler, 16 bits", combine, TICKS * TAPS * 2 * WIDTH,
            peak_pairs, 16);
    compare("`add_products`, the covariance of 64 channels, 16 bits", add_products,
            2 * PRODUCT_STEPS * CHANNELS * CHANNELS, peak_pairs, 16);
    compare("`factor_rows`, its Cholesky factor, 16 bits", factor_rows,
            (double)ORDER * ORDER * ORDER / 6, peak_pairs, 16);
    compare("float32, as BLAS has it, against the 16-bit peak", peak_floats, 8 * CHAINS * STEPS,
            peak_pairs, 16);
}
