"""The attended instrument out of a mixture, from the EEG and a music model."""
