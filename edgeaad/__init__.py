"""Auditory attention decoding from live EEG, steering a hearing-aid DSP."""
