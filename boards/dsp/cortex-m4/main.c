/* The reference DSP: two talkers in, their mix out, at the gains that the host asks for. */
#include "board.h"

static dsp_end end;

/* The mean of the talkers, which cannot clip. */
static int16_t mix_frame(const int16_t talkers[DSP_END_TALKERS], const uint16_t *gains_q15) {
    return (int16_t)((talkers[0] * gains_q15[0] + talkers[1] * gains_q15[1] + 32768) >> 16);
}

int main(void) {
    if (dsp_end_init(&end, BOARD_AUDIO_FS_HZ) != EAAD_OK) return 1;
    board_start(&end.from_host, &end.to_host);
    for (;;) {
        int16_t talkers[BOARD_BLOCK_FRAMES][DSP_END_TALKERS], mix[BOARD_BLOCK_FRAMES];
        uint16_t gains_q15[DSP_END_TALKERS];
        board_read_audio(talkers);
        dsp_end_step(&end, talkers[0], BOARD_BLOCK_FRAMES, gains_q15);
        board_wake_serial();
        for (size_t t = 0; t < BOARD_BLOCK_FRAMES; t++) mix[t] = mix_frame(talkers[t], gains_q15);
        board_write_audio(mix);
    }
}
