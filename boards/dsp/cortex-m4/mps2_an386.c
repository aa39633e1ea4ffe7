/* Arm's MPS2 board with the AN386 Cortex-M4 image, as QEMU emulates it. QEMU gives it no codec, so
 * semihosting stands in for one, paced by a timer: the talkers come from talkers.raw, or are silent
 * without it, and the mix goes to mix.raw. Both are 16-bit little-endian. */
#include <string.h>

#include "board.h"

enum { CLOCK_HZ = 25000000, BAUD = 115200 };
enum { TICKS_PER_BLOCK = CLOCK_HZ / 1000 * BOARD_BLOCK_FRAMES / (BOARD_AUDIO_FS_HZ / 1000) };

typedef struct {
    uint32_t data, state, control, interrupts, baud_divider;
} uart_registers;
typedef struct {
    uint32_t control, value, reload;
} timer_registers;
typedef struct {
    uint32_t control, reload, value;
} systick_registers;

#define UART ((volatile uart_registers *)0x40004000)
#define TIMER ((volatile timer_registers *)0x40000000)
#define SYSTICK ((volatile systick_registers *)0xE000E010)
#define NVIC_ENABLE (*(volatile uint32_t *)0xE000E100)
#define NVIC_PEND (*(volatile uint32_t *)0xE000E200)

enum { UART_TX = 1, UART_RX = 2, UART_TX_INTERRUPT = 4, UART_RX_INTERRUPT = 8 };
enum { IRQ_UART_RX = 0, IRQ_UART_TX = 1 };
enum { TIMER_ENABLE = 1, SYSTICK_INTERRUPT = 2, SYSTICK_CPU_CLOCK = 4 };
enum { SYS_OPEN = 1, SYS_WRITE = 5, SYS_READ = 6, MODE_READ = 1, MODE_WRITE = 5, NO_FILE = -1 };

static byte_queue *serial_in, *serial_out;
static int talkers_file, mix_file = NO_FILE;
static uint32_t block_started; /* TIMER counts down, and wraps */

static int semihost(int operation, uintptr_t first, uintptr_t second, uintptr_t third) {
    uintptr_t arguments[] = {first, second, third};
    register int r0 __asm__("r0") = operation;
    register uintptr_t *r1 __asm__("r1") = arguments;
    __asm__ volatile("bkpt 0xab" : "+r"(r0) : "r"(r1) : "memory");
    return r0;
}

static int open_file(const char *name, uintptr_t mode) {
    return semihost(SYS_OPEN, (uintptr_t)name, mode, strlen(name));
}

void board_start(byte_queue *received, byte_queue *to_send) {
    serial_in = received;
    serial_out = to_send;
    UART->baud_divider = CLOCK_HZ / BAUD;
    UART->control = UART_TX | UART_RX | UART_TX_INTERRUPT | UART_RX_INTERRUPT;
    NVIC_ENABLE = 1u << IRQ_UART_RX | 1u << IRQ_UART_TX;

    talkers_file = open_file("talkers.raw", MODE_READ);
    if (talkers_file != NO_FILE) mix_file = open_file("mix.raw", MODE_WRITE);
    TIMER->reload = TIMER->value = block_started = UINT32_MAX;
    TIMER->control = TIMER_ENABLE;
    SYSTICK->reload = CLOCK_HZ / 1000 - 1;
    SYSTICK->control = TIMER_ENABLE | SYSTICK_INTERRUPT | SYSTICK_CPU_CLOCK;
}

void board_read_audio(int16_t talkers[BOARD_BLOCK_FRAMES][DSP_END_TALKERS]) {
    while (block_started - TIMER->value < TICKS_PER_BLOCK) __asm__ volatile("wfi");
    block_started -= TICKS_PER_BLOCK;
    size_t bytes = BOARD_BLOCK_FRAMES * sizeof *talkers;
    memset(talkers, 0, bytes);
    if (talkers_file != NO_FILE)
        semihost(SYS_READ, (uintptr_t)talkers_file, (uintptr_t)talkers, bytes);
}

void board_write_audio(const int16_t mix[BOARD_BLOCK_FRAMES]) {
    if (mix_file != NO_FILE)
        semihost(SYS_WRITE, (uintptr_t)mix_file, (uintptr_t)mix, BOARD_BLOCK_FRAMES * sizeof *mix);
}

void board_wake_serial(void) { NVIC_PEND = 1u << IRQ_UART_TX; }

static void on_uart(void) {
    UART->interrupts = UART_TX | UART_RX;
    uint8_t byte;
    if (UART->state & UART_RX) {
        byte = (uint8_t)UART->data;
        byte_queue_write(serial_in, &byte, 1);
    }
    if (!(UART->state & UART_TX) && byte_queue_read(serial_out, &byte)) UART->data = byte;
}

static void on_tick(void) {} /* ends a sleep */

static void halt(void) {
    for (;;) __asm__ volatile("wfi");
}

extern char data_image[], data_start[], data_end[], bss_start[], bss_end[], stack_top[];
int main(void);

void on_reset(void) {
    memcpy(data_start, data_image, (size_t)(data_end - data_start));
    memset(bss_start, 0, (size_t)(bss_end - bss_start));
    main();
    halt();
}

__attribute__((section(".vectors"), used)) static const struct {
    void *stack;
    void (*reset)(void), (*nmi)(void), (*hard_fault)(void), (*unused[11])(void), (*systick)(void);
    void (*irqs[2])(void);
} vectors = {.stack = stack_top,
             .reset = on_reset,
             .nmi = halt,
             .hard_fault = halt,
             .systick = on_tick,
             .irqs = {[IRQ_UART_RX] = on_uart, [IRQ_UART_TX] = on_uart}};
