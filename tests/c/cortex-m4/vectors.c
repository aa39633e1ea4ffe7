/* Starts a hosted program on QEMU's mps2-an386, with newlib's semihosting for files and arguments.
 */
void _start(void);

__attribute__((section(".vectors"), used)) static const struct {
    unsigned stack;
    void (*reset)(void);
} vectors = {0x20100000, _start};
