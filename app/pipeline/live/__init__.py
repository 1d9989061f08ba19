"""Live transcription: audio is pushed in, and partial and final words come out.

`intake` decodes the input. `ear` follows one channel's speech and pauses, `utterance` decides
which of its words are settled, and `session` runs the passes that they ask for.
"""
