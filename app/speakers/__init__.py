"""Who spoke when: samples in, turns out."""
