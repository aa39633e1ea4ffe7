"""Where live EEG and audio come from."""
