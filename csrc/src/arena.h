/* Carves an object's parts out of the caller's memory. An object lays itself out in one function,
 * run first on an arena without memory, to measure, so that size and layout cannot disagree. */
#ifndef EAAD_ARENA_H
#define EAAD_ARENA_H

#include <string.h>

#include "edgeaad.h"

enum { ARENA_ALIGNMENT = 64 }; /* a cache line, and the widest vector */

typedef struct {
    uint8_t *base; /* NULL while measuring */
    size_t used;
} arena;

static inline size_t round_up(size_t n, size_t step) { return (n + step - 1) / step * step; }

/* Zeroed memory; NULL while measuring. */
static inline void *arena_take(arena *a, size_t bytes) {
    size_t start = round_up(a->used, ARENA_ALIGNMENT);
    a->used = start + bytes;
    return a->base ? memset(a->base + start, 0, bytes) : NULL;
}

/* The same, holding a copy of `source` unless that is NULL. */
static inline void *arena_copy(arena *a, const void *source, size_t bytes) {
    void *copy = arena_take(a, bytes);
    return copy && source ? memcpy(copy, source, bytes) : copy;
}

/* What to ask the caller for after measuring, with room to align. */
static inline size_t arena_size(const arena *a) { return a->used + ARENA_ALIGNMENT; }

static inline eaad_status arena_open(arena *a, void *mem, size_t mem_bytes, size_t needed) {
    uintptr_t address = (uintptr_t)mem;
    if (!mem || address % 8 != 0 || mem_bytes < needed) return EAAD_E_MEM;
    *a = (arena){.base = (uint8_t *)mem + (round_up(address, ARENA_ALIGNMENT) - address)};
    return EAAD_OK;
}

#endif
