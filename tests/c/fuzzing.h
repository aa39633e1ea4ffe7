/* What the fuzzers share. Each runs as `fuzz_NAME [SEED [COUNT]]`. */
#ifndef FUZZING_H
#define FUZZING_H

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "edgeaad.h"

#define REQUIRE(condition)                                                                         \
    ((condition) ? (void)0 : (fprintf(stderr, "line %d: %s\n", __LINE__, #condition), exit(1)))

static uint64_t random_state;

/* SplitMix64. */
static inline uint64_t random_bits(void) {
    uint64_t z = random_state += 0x9E3779B97F4A7C15;
    z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9;
    z = (z ^ z >> 27) * 0x94D049BB133111EB;
    return z ^ z >> 31;
}

static inline uint32_t below(size_t n) { return (uint32_t)(random_bits() % n); }
static inline bool one_in(size_t n) { return below(n) == 0; }
static inline uint32_t between(uint32_t low, uint32_t high) { return low + below(high - low + 1); }
static inline int64_t within(int64_t limit) {
    return (int64_t)(random_bits() % (2 * (uint64_t)limit + 1)) - limit;
}

/* Seeds the generator, and returns the number of cases to try. */
static inline long start_fuzzing(int argc, char **argv, long default_count) {
    random_state = argc > 1 ? strtoull(argv[1], NULL, 0) : 1;
    return argc > 2 ? atol(argv[2]) : default_count;
}

#endif
