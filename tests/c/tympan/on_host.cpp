// Runs a sketch in real time on a PC, with the files of the Cortex-M4 firmware under QEMU: the
// talkers come from talkers.raw and the mix goes to mix.raw. Serial is a pty, whose name is
// printed.
#include <fcntl.h>
#include <poll.h>
#include <pty.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cassert>
#include <chrono>
#include <cstdio>
#include <thread>

#include "Tympan_Library.h"

static AudioSettings_F32 audio(0, 0);
static std::vector<audio_block_f32_t> pool;
static int terminal, talkers_file, mix_file;

static std::vector<AudioStream_F32 *> &streams() {
    static std::vector<AudioStream_F32 *> all;
    return all;
}

// A sketch that forgets to release a block runs out, as it would on the device.
static audio_block_f32_t *allocate() {
    auto block = std::find_if(pool.begin(), pool.end(), [](auto &b) { return !b.n_holders; });
    assert(block != pool.end());
    *block = {{}, 1};
    return &*block;
}

void AudioMemory_F32(int n_blocks, const AudioSettings_F32 &settings) {
    pool.resize(n_blocks);
    audio = settings;
}

AudioStream_F32::AudioStream_F32(unsigned char n_inputs, audio_block_f32_t **inputs)
    : queue(inputs) {
    std::fill_n(inputs, n_inputs, nullptr);
    streams().push_back(this);
}

void AudioStream_F32::update_all() {
    for (AudioStream_F32 *stream : streams()) stream->update();
}

void AudioStream_F32::release(audio_block_f32_t *block) { block->n_holders--; }

void AudioStream_F32::transmit(audio_block_f32_t *block, unsigned char output) {
    for (Wire wire : wires)
        if (wire.output == output && !*wire.input) (*wire.input = block)->n_holders++;
}

audio_block_f32_t *AudioStream_F32::receiveReadOnly_f32(unsigned input) {
    audio_block_f32_t *block = queue[input];
    queue[input] = nullptr;
    return block;
}

void AudioInputI2S_F32::update() {
    int16_t frames[128][2] = {};
    assert(read(talkers_file, frames, audio.audio_block_samples * sizeof *frames) >= 0);
    for (unsigned char side = 0; side < 2; side++) {
        audio_block_f32_t *block = allocate();
        for (int t = 0; t < 128; t++) block->data[t] = frames[t][side] / 32768.0f;
        transmit(block, side);
        release(block);
    }
}

void AudioMixer4_F32::update() {
    audio_block_f32_t *sum = allocate();
    for (unsigned channel = 0; channel < 4; channel++)
        if (audio_block_f32_t *block = receiveReadOnly_f32(channel)) {
            for (int t = 0; t < 128; t++) sum->data[t] += factors[channel] * block->data[t];
            release(block);
        }
    transmit(sum);
    release(sum);
}

void AudioOutputI2S_F32::update() {
    audio_block_f32_t *left = receiveReadOnly_f32(0), *right = receiveReadOnly_f32(1);
    assert(left && left == right);
    int16_t mix[128];
    for (int t = 0; t < 128; t++) mix[t] = (int16_t)lrintf(left->data[t] * 32768);
    assert(write(mix_file, mix, audio.audio_block_samples * sizeof *mix) > 0);
    release(left);
    release(right);
}

UsbSerial Serial;

int UsbSerial::available() {
    int n = 0;
    ioctl(terminal, FIONREAD, &n);
    return n;
}

int UsbSerial::read() {
    uint8_t byte;
    return ::read(terminal, &byte, 1) == 1 ? byte : -1;
}

int UsbSerial::availableForWrite() {
    pollfd writable = {terminal, POLLOUT, 0};
    return poll(&writable, 1, 0);
}

void UsbSerial::write(uint8_t byte) { assert(::write(terminal, &byte, 1) == 1); }

int main() {
    termios raw = {};
    cfmakeraw(&raw);
    int hosts_end;
    assert(openpty(&terminal, &hosts_end, nullptr, &raw, nullptr) == 0);
    talkers_file = open("talkers.raw", O_RDONLY);
    mix_file = creat("mix.raw", 0600);
    std::printf("%s\n", ttyname(hosts_end));
    std::fflush(stdout);

    setup();
    auto start = std::chrono::steady_clock::now();
    for (double n_frames = 0;; AudioStream_F32::update_all()) {
        loop();
        n_frames += audio.audio_block_samples;
        std::this_thread::sleep_until(
            start + std::chrono::duration<double>(n_frames / audio.sample_rate_Hz));
    }
}
