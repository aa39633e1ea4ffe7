#ifndef EAAD_DRAFT_LINK_H
#define EAAD_DRAFT_LINK_H

#include "edgeaad.h"

/* cdef begin */

/* ---- The link to the DSP -------------------------------------------------------------------- */

/* Both ends are state machines on your clock: you move the bytes. docs/link-protocol.md defines
 * them. A frame that is written in part, or not at all, is simply lost; never queue one. */
enum {
    EAAD_LINK_VERSION = 1,
    EAAD_LINK_REPEAT_MS = 100,
    EAAD_LINK_TIMEOUT_MS = 500,
    EAAD_LINK_MAX_FRAME = 140,   /* bytes on the wire */
    EAAD_LINK_MAX_ENVELOPES = 8, /* samples in a frame */
    EAAD_LINK_MAX_LIMIT_MB = 6000
};

/* Consecutive samples of the talkers' envelopes, measured by the DSP. */
typedef struct {
    uint32_t counter;  /* of the first sample; it wraps */
    uint8_t n_samples; /* 1 to EAAD_LINK_MAX_ENVELOPES */
    /* 0 to EAAD_MAX_SAMPLE; [n_samples][n_talkers], with no gaps */
    int32_t samples[EAAD_LINK_MAX_ENVELOPES * EAAD_MAX_TALKERS];
} eaad_link_envelopes;

/* ---- Receiver: the DSP's end ---------------------------------------------------------------- */

/* Firmware needs only csrc/src/receiver.c and the headers it includes. `now_ms` may start anywhere
 * and wrap; a step backwards counts as no time. */
typedef struct eaad_receiver eaad_receiver;

enum {
    EAAD_RECEIVER_BYTES = 320, /* at least eaad_receiver_size, for static memory */
    EAAD_RECEIVER_DEFAULT_LIMIT_MB = 1200,
    EAAD_RECEIVER_DEFAULT_SLEW_MB_PER_S = 600
};

typedef struct {
    uint8_t n_talkers;
    uint16_t limit_mb;        /* the deepest attenuation, up to EAAD_LINK_MAX_LIMIT_MB */
    uint32_t slew_mb_per_s;   /* the fastest change, above 0 */
    uint32_t envelope_fs_mhz; /* the rate of the envelopes that this DSP sends; 0 for none */
} eaad_receiver_config;

typedef struct {
    int16_t target_mb[EAAD_MAX_TALKERS];  /* the newest gains accepted, within the limit */
    int16_t applied_mb[EAAD_MAX_TALKERS]; /* how far the ramp has come */
    uint16_t
        linear_q15[EAAD_MAX_TALKERS]; /* the same as a factor; 32768 is neutral, and the most */
} eaad_receiver_gains;

EAAD_API size_t eaad_receiver_size(const eaad_receiver_config *config);
EAAD_API eaad_status eaad_receiver_init(eaad_receiver **out, void *mem, size_t mem_bytes,
                                        const eaad_receiver_config *config);
/* Takes a byte from the host. Returns the length of the reply to write back, mostly 0. */
EAAD_API size_t eaad_receiver_receive(eaad_receiver *receiver, uint8_t byte, uint32_t now_ms,
                                      uint8_t reply[EAAD_LINK_MAX_FRAME]);
/* The gains for the mixer. Call it for every audio block, whether bytes arrive or not. */
EAAD_API void eaad_receiver_update(eaad_receiver *receiver, uint32_t now_ms,
                                   eaad_receiver_gains *gains);
/* Returns the length of a frame that carries `envelopes`, saturated to their range. It is 0 if no
 * host is listening, or if n_samples is out of range. */
EAAD_API size_t eaad_receiver_send_envelopes(const eaad_receiver *receiver,
                                             const eaad_link_envelopes *envelopes,
                                             uint8_t frame[EAAD_LINK_MAX_FRAME]);

/* ---- Sender: the host's end ----------------------------------------------------------------- */

/* `now_us` is any clock that never runs backwards. */
typedef struct eaad_sender eaad_sender;

typedef struct {
    uint8_t n_talkers;
    uint32_t hold_ms; /* gains that are not set again within this time, above 0, become neutral */
} eaad_sender_config;

typedef enum {
    EAAD_LINK_NO_ANSWER,
    EAAD_LINK_CONNECTING, /* the DSP has said hello, but has acknowledged no gains yet */
    EAAD_LINK_CONNECTED,
    EAAD_LINK_WRONG_VERSION, /* no gains are sent in this state, or the next */
    EAAD_LINK_WRONG_TALKERS
} eaad_link_state;

typedef struct {
    eaad_link_state state;
    bool delivered;           /* connected, and the newest gains are acknowledged */
    int32_t round_trip_us;    /* of the last gains acknowledged; -1 before any */
    uint8_t dsp_version;      /* from the DSP's last hello; 0 before any */
    eaad_receiver_config dsp; /* likewise, and 0 if the version is wrong */
} eaad_link_report;

EAAD_API size_t eaad_sender_size(const eaad_sender_config *config);
EAAD_API eaad_status eaad_sender_init(eaad_sender **out, void *mem, size_t mem_bytes,
                                      const eaad_sender_config *config);
/* Replaces the gains, sent or not, by gains_mb[n_talkers]. EAAD_E_ARG, and no change, if one is
 * above 0. */
EAAD_API eaad_status eaad_sender_set_gains(eaad_sender *sender, const int16_t *gains_mb,
                                           uint64_t now_us);
/* Takes a byte from the DSP. Returns true if it completed a frame of envelopes, which is then in
 * `envelopes`. */
EAAD_API bool eaad_sender_receive(eaad_sender *sender, uint8_t byte, uint64_t now_us,
                                  eaad_link_envelopes *envelopes);
/* Returns the length of the frame to write now, or 0. Call it after setting gains, after
 * receiving, and several times in every EAAD_LINK_REPEAT_MS. */
EAAD_API size_t eaad_sender_poll(eaad_sender *sender, uint64_t now_us,
                                 uint8_t frame[EAAD_LINK_MAX_FRAME]);
EAAD_API void eaad_sender_report(eaad_sender *sender, uint64_t now_us, eaad_link_report *report);

/* cdef end */
#endif
