"""Stand-ins for the listener, the EEG board and the DSP."""
