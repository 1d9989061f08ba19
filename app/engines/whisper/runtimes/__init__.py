"""The libraries that can run Whisper's network, each behind the Runtime protocol."""
