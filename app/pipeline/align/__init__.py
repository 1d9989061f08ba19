"""Forced alignment of a user's text, of any length, that need not match the audio everywhere.

The audio is transcribed first. `slots` pairs the text with that transcript, whose times it takes
where the two agree. `aligner` has each passage in which they differ timed again, with the user's
words in it, and has a passage that the transcript lacks tried on the sound that is left over.
"""
