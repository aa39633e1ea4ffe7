#include "edgeaad.h"

const char *eaad_status_text(eaad_status status) {
    switch (status) {
    case EAAD_OK:
        return "no error";
    case EAAD_E_ARG:
        return "a setting is outside its range";
    case EAAD_E_MEM:
        return "the memory is too small or not 8-byte aligned";
    case EAAD_E_ISA:
        return "this CPU or build lacks the instruction set";
    case EAAD_E_CHANNELS:
        return "there must be 1 to 128 EEG channels";
    case EAAD_E_TALKERS:
        return "there must be 2 to 4 talkers, each in a channel of its own";
    case EAAD_E_FS:
        return "the EEG rate must be 64 to 2048 Hz";
    case EAAD_E_AUDIO_FS:
        return "the audio rate must be 8 to 96 kHz";
    case EAAD_E_BAND:
        return "a band must run upwards from 0.1 Hz or more to below half the working rate";
    case EAAD_E_NOT_MODEL:
        return "not an edgeaad model";
    case EAAD_E_VERSION:
        return "the model needs a newer edgeaad";
    case EAAD_E_DAMAGED:
        return "the model is damaged or cut short";
    case EAAD_E_KIND:
        return "this build lacks the model's kind of decoder, which may need a newer edgeaad";
    case EAAD_E_SINGULAR:
        return "the EEG or the envelopes are flat or missing, so no decoder fits them";
    }
    return "unknown error";
}
