/* The link's framing: 0, COBS(type, fields, CRC-32), 0. Inline, so that the DSP end stays a single
 * source file. */
#ifndef EAAD_FRAME_H
#define EAAD_FRAME_H

#include "crc32.h"
#include "edgeaad.h"

/* No type travels both ways, so an end that hears its own echo ignores it. */
enum {
    FRAME_HOST_HELLO = 0x01,
    FRAME_GAINS = 0x02,
    FRAME_DSP_HELLO = 0x81,
    FRAME_ACK = 0x82,
    FRAME_ENVELOPES = 0x83
};

enum { CRC_BYTES = 4, FRAME_BODY = 2 /* after the opening 0 and the first COBS code */ };

_Static_assert(EAAD_LINK_MAX_FRAME ==
                   FRAME_BODY + 1 + 4 + sizeof((eaad_link_envelopes *)0)->samples + CRC_BYTES + 1,
               "the longest frame is a full one of envelopes");
_Static_assert(EAAD_LINK_MAX_FRAME < 255, "so COBS only replaces zeros, and can work in place");

typedef struct {
    uint8_t *wire;
    size_t length;
} frame_writer;

/* Appends an n-byte little-endian field. */
static inline void frame_put(frame_writer *w, uint32_t value, size_t n) {
    for (size_t i = 0; i < n; i++) w->wire[w->length++] = (uint8_t)(value >> 8 * i);
}

static inline frame_writer frame_begin(uint8_t wire[EAAD_LINK_MAX_FRAME], uint8_t type) {
    frame_writer w = {wire, 0};
    frame_put(&w, 0, FRAME_BODY);
    frame_put(&w, type, 1);
    return w;
}

/* Returns the length on the wire. */
static inline size_t frame_end(frame_writer *w) {
    frame_put(w, crc32_of(w->wire + FRAME_BODY, w->length - FRAME_BODY), CRC_BYTES);
    size_t next_zero = w->length;
    for (size_t i = w->length - 1; i > 0; i--) { /* each 0 becomes the distance to the next */
        if (w->wire[i] != 0) continue;
        w->wire[i] = (uint8_t)(next_zero - i);
        next_zero = i;
    }
    frame_put(w, 0, 1);
    return w->length;
}

typedef struct {
    const uint8_t *next;
    size_t left;
} frame_reader;

/* Takes an n-byte little-endian field, which the caller knows to be there. */
static inline uint32_t frame_take(frame_reader *r, size_t n) {
    uint32_t value = 0;
    for (size_t i = 0; i < n; i++) value |= (uint32_t)*r->next++ << 8 * i;
    r->left -= n;
    return value;
}

/* The bytes since the last 0. */
typedef struct {
    uint8_t bytes[EAAD_LINK_MAX_FRAME - 2];
    uint8_t length; /* stops at one more than fits */
} frame_collector;

static inline bool restore_zeros(uint8_t *bytes, size_t n) {
    size_t at = 0;
    while (at < n) {
        size_t distance = bytes[at];
        bytes[at] = 0;
        at += distance;
    }
    return at == n;
}

/* True if `byte` ends an intact frame. `body` then reads its type and fields, until the next call.
 */
static inline bool frame_collect(frame_collector *c, uint8_t byte, frame_reader *body) {
    size_t n = c->length;
    if (byte != 0) {
        if (n < sizeof c->bytes) c->bytes[n] = byte;
        if (n <= sizeof c->bytes) c->length++;
        return false;
    }
    c->length = 0;
    if (n < 2 + CRC_BYTES || n > sizeof c->bytes || !restore_zeros(c->bytes, n)) return false;
    *body = (frame_reader){c->bytes + 1, n - 1 - CRC_BYTES};
    frame_reader crc = {body->next + body->left, CRC_BYTES};
    return frame_take(&crc, CRC_BYTES) == crc32_of(body->next, body->left);
}

#endif
