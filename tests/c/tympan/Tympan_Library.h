// Stands in for the few parts of Tympan_Library and the Teensy core that the sketch uses. It has no
// `print` and no SerialManager, so a sketch that used either would not compile.
#pragma once

#include <math.h>
#include <stdint.h>

#include <vector>

struct AudioSettings_F32 {
    AudioSettings_F32(float fs_hz, int n_frames)
        : sample_rate_Hz(fs_hz), audio_block_samples(n_frames) {}
    float sample_rate_Hz;
    int audio_block_samples;
};

struct audio_block_f32_t {
    float data[128];
    int n_holders;
};

class AudioStream_F32 {
  public:
    AudioStream_F32(unsigned char n_inputs, audio_block_f32_t **inputs);
    static void update_all(); // in the order of construction, as on a Teensy
    static void release(audio_block_f32_t *block);

  protected:
    void transmit(audio_block_f32_t *block, unsigned char output = 0);
    audio_block_f32_t *receiveReadOnly_f32(unsigned input = 0);

  private:
    friend struct AudioConnection_F32;
    struct Wire {
        unsigned char output;
        audio_block_f32_t **input;
    };
    virtual void update() = 0;
    audio_block_f32_t **queue;
    std::vector<Wire> wires;
};

struct AudioConnection_F32 {
    AudioConnection_F32(AudioStream_F32 &from, unsigned char output, AudioStream_F32 &to,
                        unsigned char input) {
        from.wires.push_back({output, to.queue + input});
    }
};

struct AudioInputI2S_F32 : AudioStream_F32 {
    explicit AudioInputI2S_F32(const AudioSettings_F32 &) : AudioStream_F32(0, nullptr) {}
    void update() override;
};

struct AudioOutputI2S_F32 : AudioStream_F32 {
    explicit AudioOutputI2S_F32(const AudioSettings_F32 &) : AudioStream_F32(2, inputs) {}
    void update() override;
    audio_block_f32_t *inputs[2];
};

struct AudioMixer4_F32 : AudioStream_F32 {
    explicit AudioMixer4_F32(const AudioSettings_F32 &) : AudioStream_F32(4, inputs) {}
    void update() override;
    void gain(unsigned channel, float factor) { factors[channel] = factor; }
    audio_block_f32_t *inputs[4];
    float factors[4] = {1, 1, 1, 1};
};

void AudioMemory_F32(int n_blocks, const AudioSettings_F32 &settings);

enum class TympanRev { D, E, F };
enum { TYMPAN_INPUT_JACK_AS_LINEIN };

struct Tympan {
    Tympan(TympanRev, const AudioSettings_F32 &) {}
    void enable() {}
    void inputSelect(int) {}
    void setInputGain_dB(float) {}
    void volume_dB(float) {}
};

extern struct UsbSerial {
    void begin(long) {}
    int available();
    int read();
    int availableForWrite();
    void write(uint8_t byte);
} Serial;

void setup();
void loop();
