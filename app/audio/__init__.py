"""From a media file to windows of speech: decoding, voice activity, mel features."""

SAMPLE_RATE = 16_000
