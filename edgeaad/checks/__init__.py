"""The checks behind `edgeaad doctor`: of the host, the DSP, the board and the electrodes."""
