"""Fits the word-time read-out to a checkpoint: `saidwhen calibrate`."""
