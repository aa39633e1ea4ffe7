// A Tympan that edgeaad steers over USB. The left and right line inputs are the two talkers, and
// their mix goes to both ears. UNTESTED ON HARDWARE: start with the earphones out of your ears.
//
// The link owns Serial. Add no SerialManager, which runs stray bytes as commands, and print
// nothing.
#include <Tympan_Library.h>
#include <dsp_end.h>

const uint32_t AUDIO_FS_HZ = 24000;
const int BLOCK_FRAMES = 32;

dsp_end host_link;
volatile bool host_link_started = false;

// Hears the talkers, and sets their gains in the mixer. It runs in the audio interrupt.
class Steering : public AudioStream_F32 {
  public:
    explicit Steering(AudioMixer4_F32 &steered)
        : AudioStream_F32(DSP_END_TALKERS, inputs), mixer(steered) {
        for (unsigned k = 0; k < DSP_END_TALKERS; k++) set_gain(k, 32768);
    }

    void update() override {
        int16_t audio_q15[BLOCK_FRAMES][DSP_END_TALKERS] = {};
        for (unsigned k = 0; k < DSP_END_TALKERS; k++) {
            audio_block_f32_t *block = receiveReadOnly_f32(k);
            if (!block) continue;
            for (int t = 0; t < BLOCK_FRAMES; t++) audio_q15[t][k] = to_q15(block->data[t]);
            release(block);
        }
        if (!host_link_started) return;
        uint16_t gains_q15[DSP_END_TALKERS];
        dsp_end_step(&host_link, audio_q15[0], BLOCK_FRAMES, gains_q15);
        for (unsigned k = 0; k < DSP_END_TALKERS; k++) set_gain(k, gains_q15[k]);
    }

  private:
    static int16_t to_q15(float x) { return (int16_t)fmaxf(fminf(x * 32768, 32767), -32767); }

    // The mix is the mean of the talkers, which cannot clip.
    void set_gain(unsigned k, uint16_t gain_q15) {
        mixer.gain(k, gain_q15 / (32768.0f * DSP_END_TALKERS));
    }

    audio_block_f32_t *inputs[DSP_END_TALKERS];
    AudioMixer4_F32 &mixer;
};

AudioSettings_F32 settings(AUDIO_FS_HZ, BLOCK_FRAMES);
Tympan tympan(TympanRev::F, settings); // or D or E
AudioInputI2S_F32 line_in(settings);
AudioMixer4_F32 mixer(settings);
Steering steering(mixer);
AudioOutputI2S_F32 ears(settings);

AudioConnection_F32 hear_0(line_in, 0, steering, 0), hear_1(line_in, 1, steering, 1);
AudioConnection_F32 mix_0(line_in, 0, mixer, 0), mix_1(line_in, 1, mixer, 1);
// The listener's fitting, such as a compressor, goes between the mixer and the ears.
AudioConnection_F32 left_ear(mixer, 0, ears, 0), right_ear(mixer, 0, ears, 1);

void setup() {
    Serial.begin(115200);
    host_link_started = dsp_end_init(&host_link, AUDIO_FS_HZ) == EAAD_OK;
    AudioMemory_F32(10, settings);
    tympan.enable();
    tympan.inputSelect(TYMPAN_INPUT_JACK_AS_LINEIN);
    tympan.setInputGain_dB(0);
    tympan.volume_dB(0);
}

// Moves bytes, and never waits for a host that has stopped reading.
void loop() {
    uint8_t byte;
    while (Serial.available() > 0 && byte_queue_room(&host_link.from_host) > 0) {
        byte = (uint8_t)Serial.read();
        byte_queue_write(&host_link.from_host, &byte, 1);
    }
    while (Serial.availableForWrite() > 0 && byte_queue_read(&host_link.to_host, &byte))
        Serial.write(byte);
}
