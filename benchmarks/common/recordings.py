"""Folders of audio in which each file has a JSON file of the same name, and scoring against them.

The JSON holds `text` and `language`, and `words` (word, start, end) where times are known.
"""

import json
import wave
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from rapidfuzz.distance import Levenshtein
from whisper_normalizer.basic import BasicTextNormalizer
from whisper_normalizer.english import EnglishTextNormalizer

from app.audio import SAMPLE_RATE
from app.audio.recording import read_samples

_NOT_AUDIO = (".json", ".rttm", ".md")
_ENGLISH, _BASIC = EnglishTextNormalizer(), BasicTextNormalizer()


@dataclass
class Clip:
    path: Path
    seconds: float
    text: str | None
    language: str | None
    words: list[dict]


def read_clips(root, *patterns):
    clips = []
    for folder in (folder for pattern in patterns for folder in sorted(Path(root).glob(pattern))):
        for path in sorted(p for p in folder.iterdir() if p.suffix not in _NOT_AUDIO):
            facts = json.loads(path.with_suffix(".json").read_bytes())
            text = None if facts.get("machine_transcript") else facts.get("text")
            clips.append(
                Clip(path, facts["duration"], text, facts.get("language"), facts.get("words", []))
            )
    return clips


def write_wav(path, samples):
    with wave.open(str(path), "wb") as file:
        file.setparams((1, 2, SAMPLE_RATE, 0, "NONE", ""))
        file.writeframes((samples / max(abs(samples).max(), 1) * 32767).astype("<i2").tobytes())
    return path


def joined(clips, path, seconds):
    """One recording of whole clips, repeated as needed, until it is at least that long."""
    chosen = []
    while sum(clip.seconds for clip in chosen) < seconds:
        chosen.append(clips[len(chosen) % len(clips)])
    decoded = {clip.path: read_samples(clip.path) for clip in clips[: len(chosen)]}
    samples = np.concatenate([decoded[clip.path] for clip in chosen])
    text = " ".join(clip.text for clip in chosen)
    return Clip(write_wav(path, samples), len(samples) / SAMPLE_RATE, text, chosen[0].language, [])


def _units(text, language):
    if language == "en":
        return _ENGLISH(text).split()
    return (
        list(_BASIC(text).replace(" ", ""))
        if language in ("zh", "ja", "th")
        else _BASIC(text).split()
    )


def errors_by_kind(clips, texts):
    """Percent of words, or of characters in scripts without spaces, after Whisper's normaliser:
    those that were replaced, deleted and inserted."""
    pairs = [
        (_units(clip.text, clip.language), _units(text, clip.language))
        for clip, text in zip(clips, texts, strict=True)
        if clip.text
    ]
    errors = Counter(edit.tag for pair in pairs for edit in Levenshtein.editops(*pair))
    total = max(sum(len(reference) for reference, _ in pairs), 1)
    return {kind: 100 * errors[kind] / total for kind in ("replace", "delete", "insert")}


def error_rate(clips, texts):
    return sum(errors_by_kind(clips, texts).values())
