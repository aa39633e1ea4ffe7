"""What `doctor` and `bench` check: the host, the DSP, the board, the electrodes and the latency."""
