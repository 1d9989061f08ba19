"""Finds the voices that a caller has given samples of."""

import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from app.audio.recording import Recording
from app.audio.voice import CHUNK_SECONDS, SURELY_SPEECH, detect_voice
from app.core.arrays import Floats
from app.core.errors import InvalidMedia, InvalidOption, TooLarge
from app.core.task import KnownSpeaker
from app.speakers.embedding import embed

_FIELD = "known_speaker_references"
_SHORTEST_SECONDS, _LONGEST_SECONDS = 2, 10
_SLACK_SECONDS = 0.2  # codecs add and lose a little
_LEAST_SPEECH_SECONDS = 0.5
_SAME_VOICE = 0.45  # cosine


def embed_reference(model: Any, known: KnownSpeaker) -> Floats:
    def refusal(reason: str) -> InvalidOption:
        return InvalidOption(f"{_FIELD}: the one for {known.name!r}: {reason}", _FIELD)

    length = f"It has to last {_SHORTEST_SECONDS} to {_LONGEST_SECONDS} s."
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "reference")).write_bytes(known.recording)
        try:
            with Recording(path, max_seconds=_LONGEST_SECONDS + _SLACK_SECONDS) as recording:
                blocks = list(recording.blocks())
        except TooLarge:
            raise refusal(length) from None
        except InvalidMedia as error:
            raise refusal(error.message) from None
    if recording.duration < _SHORTEST_SECONDS - _SLACK_SECONDS:
        raise refusal(length)
    speech = np.concatenate([it.samples[it.voice > SURELY_SPEECH] for it in detect_voice(blocks)])
    if len(speech) * CHUNK_SECONDS < _LEAST_SPEECH_SECONDS:
        raise refusal("There is no speech in it.")
    return embed(model, speech.ravel())


def recognised(centres: Floats, references: Sequence[Floats]) -> dict[int, int]:
    """For each voice that has one, the number of its reference. The best matches go first."""
    found: dict[int, int] = {}
    likeness = centres @ np.reshape(references, (-1, centres.shape[1])).T
    for voice, reference in sorted(np.ndindex(likeness.shape), key=lambda pair: -likeness[pair]):
        if likeness[voice, reference] > _SAME_VOICE and reference not in found.values():
            found.setdefault(voice, reference)
    return found
