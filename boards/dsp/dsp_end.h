/* All that a two-talker DSP does for the link, apart from its drivers: it follows the host's gains
 * and sends the talkers' envelopes back.
 *
 * Its clock is the audio. A DSP whose audio has stopped therefore answers nothing, and one whose
 * serial driver has hung still glides to neutral. */
#ifndef DSP_END_H
#define DSP_END_H

#include "edgeaad.h"

#ifdef __cplusplus
extern "C" {
#endif

enum { DSP_END_TALKERS = 2, DSP_END_QUEUE_BYTES = 256, DSP_END_ENVELOPE_BYTES = 16384 };

/* For one writer and one reader on the same core; either may be an interrupt handler. */
typedef struct {
    volatile uint8_t bytes[DSP_END_QUEUE_BYTES];
    volatile uint32_t n_written, n_read;
} byte_queue;

size_t byte_queue_room(const byte_queue *queue);
/* Writes all of `bytes`, or none if they do not fit. */
void byte_queue_write(byte_queue *queue, const uint8_t *bytes, size_t n);
bool byte_queue_read(byte_queue *queue, uint8_t *byte);

typedef struct {
    byte_queue from_host, to_host; /* your serial driver fills the one and drains the other */

    eaad_receiver *receiver;
    eaad_envelope *envelope;
    eaad_link_envelopes unsent;
    uint32_t audio_fs_hz, now_ms, part_ms; /* part_ms is in units of 1 ms / audio_fs_hz */
    uint64_t receiver_memory[EAAD_RECEIVER_BYTES / 8];
    uint64_t envelope_memory[DSP_END_ENVELOPE_BYTES / 8];
} dsp_end;

/* With the default limit and slew. `end` must not move afterwards. */
eaad_status dsp_end_init(dsp_end *end, uint32_t audio_fs_hz);

/* Call it for every audio block, with audio_q15[n_frames][DSP_END_TALKERS] from before the gains.
 * Writes the block's gains, where 32768 is neutral and the most. In blocks of up to 10 ms they move
 * by 0.06 dB at most, and need no smoothing. */
void dsp_end_step(dsp_end *end, const int16_t *audio_q15, size_t n_frames,
                  uint16_t gains_q15[DSP_END_TALKERS]);

#ifdef __cplusplus
}
#endif
#endif
