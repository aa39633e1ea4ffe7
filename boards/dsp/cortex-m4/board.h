/* What the firmware needs of a board. To port it, write these and a linker script. */
#ifndef BOARD_H
#define BOARD_H

#include "dsp_end.h"

enum { BOARD_AUDIO_FS_HZ = 16000, BOARD_BLOCK_FRAMES = 64 };

/* Starts the audio, and a serial port at 115200 baud that fills and drains these queues. */
void board_start(byte_queue *received, byte_queue *to_send);
/* Sleeps until the next block is there. */
void board_read_audio(int16_t talkers[BOARD_BLOCK_FRAMES][DSP_END_TALKERS]);
void board_write_audio(const int16_t mix[BOARD_BLOCK_FRAMES]);
/* Says that there may be new bytes to send. */
void board_wake_serial(void);

#endif
