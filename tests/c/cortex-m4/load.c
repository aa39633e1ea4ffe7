/* Prints the instructions that dsp_end takes for a second of two talkers at 16 kHz. It needs QEMU's
 * `-icount shift=0`, under which an instruction lasts 1 ns and the board's timer ticks every 40. */
#include <stdio.h>
#include <stdlib.h>

#include "dsp_end.h"

enum { AUDIO_FS_HZ = 16000, BLOCK_FRAMES = 64, NS_PER_TICK = 40 };
enum { CONTROL, VALUE, RELOAD };

int main(void) {
    static dsp_end end;
    static int16_t audio[AUDIO_FS_HZ * DSP_END_TALKERS];
    volatile uint32_t *timer = (volatile uint32_t *)0x40000000;
    if (dsp_end_init(&end, AUDIO_FS_HZ) != EAAD_OK) return 1;
    for (size_t i = 0; i < sizeof audio / sizeof *audio; i++) audio[i] = rand() % 8000 - 4000;

    timer[RELOAD] = timer[VALUE] = UINT32_MAX;
    timer[CONTROL] = 1;
    uint16_t gains_q15[DSP_END_TALKERS];
    for (size_t t = 0; t < AUDIO_FS_HZ; t += BLOCK_FRAMES)
        dsp_end_step(&end, audio + t * DSP_END_TALKERS, BLOCK_FRAMES, gains_q15);
    printf("%lu\n", (UINT32_MAX - timer[VALUE]) * NS_PER_TICK);
}
