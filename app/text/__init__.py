"""Rules about writing: words, punctuation, scripts, matching. No audio, and no arrays."""
