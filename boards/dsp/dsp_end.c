#include "dsp_end.h"

#include <string.h>

enum {
    ENVELOPE_FS_HZ = 125,
    SAMPLES_PER_FRAME = 4, /* 32 ms; the frames then fill an eighth of a line at 115200 baud */
    CHUNK_FRAMES = EAAD_MIN_AUDIO_FS_HZ / ENVELOPE_FS_HZ /* yields one envelope sample at most */
};

size_t byte_queue_room(const byte_queue *queue) {
    return DSP_END_QUEUE_BYTES - (queue->n_written - queue->n_read);
}

void byte_queue_write(byte_queue *queue, const uint8_t *bytes, size_t n) {
    if (n > byte_queue_room(queue)) return;
    for (size_t i = 0; i < n; i++)
        queue->bytes[(queue->n_written + i) % DSP_END_QUEUE_BYTES] = bytes[i];
    queue->n_written += (uint32_t)n;
}

bool byte_queue_read(byte_queue *queue, uint8_t *byte) {
    if (queue->n_read == queue->n_written) return false;
    *byte = queue->bytes[queue->n_read % DSP_END_QUEUE_BYTES];
    queue->n_read++;
    return true;
}

eaad_status dsp_end_init(dsp_end *end, uint32_t audio_fs_hz) {
    memset(end, 0, sizeof *end);
    end->audio_fs_hz = audio_fs_hz;
    eaad_receiver_config link = {.n_talkers = DSP_END_TALKERS,
                                 .limit_mb = EAAD_RECEIVER_DEFAULT_LIMIT_MB,
                                 .slew_mb_per_s = EAAD_RECEIVER_DEFAULT_SLEW_MB_PER_S,
                                 .envelope_fs_mhz = ENVELOPE_FS_HZ * 1000};
    eaad_envelope_config envelope = {
        .audio_fs_hz = audio_fs_hz, .fs_mhz = link.envelope_fs_mhz, .n_talkers = link.n_talkers};
    eaad_status status = eaad_receiver_init(&end->receiver, end->receiver_memory,
                                            sizeof end->receiver_memory, &link);
    if (status != EAAD_OK) return status;
    return eaad_envelope_init(&end->envelope, end->envelope_memory, sizeof end->envelope_memory,
                              &envelope);
}

static void keep_time(dsp_end *end, size_t n_frames) {
    end->part_ms += (uint32_t)n_frames * 1000;
    end->now_ms += end->part_ms / end->audio_fs_hz;
    end->part_ms %= end->audio_fs_hz;
}

/* A queue's worth at most, so that a flood cannot starve the audio. */
static void answer_host(dsp_end *end) {
    uint8_t byte, reply[EAAD_LINK_MAX_FRAME];
    for (size_t i = 0; i < DSP_END_QUEUE_BYTES && byte_queue_read(&end->from_host, &byte); i++)
        byte_queue_write(&end->to_host, reply,
                         eaad_receiver_receive(end->receiver, byte, end->now_ms, reply));
}

static void send_envelopes(dsp_end *end, const int16_t *audio_q15, size_t n_frames) {
    eaad_link_envelopes *unsent = &end->unsent;
    int32_t *next = unsent->samples + unsent->n_samples * DSP_END_TALKERS;
    unsent->n_samples += (uint8_t)eaad_envelope_process(end->envelope, audio_q15, n_frames, next);
    if (unsent->n_samples < SAMPLES_PER_FRAME) return;
    uint8_t frame[EAAD_LINK_MAX_FRAME];
    byte_queue_write(&end->to_host, frame,
                     eaad_receiver_send_envelopes(end->receiver, unsent, frame));
    unsent->counter += unsent->n_samples;
    unsent->n_samples = 0;
}

void dsp_end_step(dsp_end *end, const int16_t *audio_q15, size_t n_frames,
                  uint16_t gains_q15[DSP_END_TALKERS]) {
    keep_time(end, n_frames);
    answer_host(end);
    eaad_receiver_gains gains;
    eaad_receiver_update(end->receiver, end->now_ms, &gains);
    memcpy(gains_q15, gains.linear_q15, DSP_END_TALKERS * sizeof *gains_q15);
    for (size_t first = 0; first < n_frames; first += CHUNK_FRAMES) {
        size_t n_left = n_frames - first;
        send_envelopes(end, audio_q15 + first * DSP_END_TALKERS,
                       n_left < CHUNK_FRAMES ? n_left : CHUNK_FRAMES);
    }
}
