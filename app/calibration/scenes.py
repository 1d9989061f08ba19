"""Makes varied windows out of a little clean speech, so that the fit holds for what users bring."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from numpy.random import Generator

from app.audio import SAMPLE_RATE
from app.calibration.corpus import Speech
from app.core.arrays import Floats

_WINDOW_SECONDS = 29.5


def _filtered(
    samples: Floats, hertz: Sequence[float], decibels: Sequence[float] | Floats
) -> Floats:
    size = 1 << len(samples).bit_length()
    gain = 10 ** (np.interp(np.fft.rfftfreq(size, 1 / SAMPLE_RATE), hertz, decibels) / 20)
    return np.fft.irfft(np.fft.rfft(samples, size) * gain)[: len(samples)].astype(np.float32)


def mix(samples: Floats, other: Floats, decibels_below: float) -> Floats:
    other = np.resize(other, len(samples))
    gain = float(samples.std() / (other.std() + 1e-9) * 10 ** (-decibels_below / 20))
    return np.asarray(samples + gain * other, np.float32)


def telephone(samples: Floats) -> Floats:
    narrow = _filtered(samples, [150, 300, 3400, 4000], [-40, 0, 0, -80])
    steps = np.rint(127 * np.log1p(255 * abs(narrow)) / np.log(256))  # mu-law
    coded = np.sign(narrow) * np.expm1(steps / 127 * np.log(256)) / 255
    return _filtered(coded, [3800, 4000], [0, -80])


def synthetic_music(length: int, random: Generator) -> Floats:
    """Notes and drum beats: onsets and harmonics that are not speech."""
    music = np.zeros(length + SAMPLE_RATE, np.float32)
    time = np.arange(SAMPLE_RATE, dtype=np.float32) / SAMPLE_RATE
    for start in range(0, length, int(random.uniform(0.12, 0.5) * SAMPLE_RATE)):
        pitch = 65 * 2 ** (random.integers(44) / 12)
        note = sum(random.random() / k * np.sin(2 * np.pi * k * pitch * time) for k in range(1, 8))
        drum = random.normal(size=SAMPLE_RATE) * np.exp(-40 * time) * (random.random() < 0.4)
        music[start : start + SAMPLE_RATE] += note * np.exp(-random.uniform(2, 8) * time) + drum / 2
    return music[:length]


def _degraded(samples: Floats, random: Generator) -> Floats:
    octaves = [60, 250, 1000, 2500, 8000]
    samples = _filtered(samples, octaves, random.normal(0, 4, len(octaves)))
    kind = random.random()
    if kind < 0.3:
        slope = np.linspace(random.uniform(0, 30), 0, len(octaves))
        noise = _filtered(random.normal(size=len(samples)), octaves, slope)
        samples = mix(samples, noise, random.uniform(5, 30))
    elif kind < 0.5:
        samples = mix(samples, synthetic_music(len(samples), random), random.uniform(6, 20))
    samples = samples * (random.uniform(0.25, 0.9) / (abs(samples).max() + 1e-9))
    return telephone(samples) if random.random() < 0.15 else samples


def _at_speed(speech: Speech, speed: float) -> Speech:
    """Faster and higher, or slower and lower: as good as another speaker."""
    size = 1 << len(speech.samples).bit_length()
    stretched = round(size / speed / 1024) * 1024
    samples = np.fft.irfft(np.fft.rfft(speech.samples, size), stretched).astype(np.float32)
    ratio = stretched / size
    return replace(
        speech, samples=samples[: int(len(speech.samples) * ratio)], spans=speech.spans * ratio
    )


def _varied(phrase: Speech, random: Generator) -> Speech:
    first, after = 0, len(phrase.words)
    pauses = 1 + np.flatnonzero(phrase.spans[1:, 0] - phrase.spans[:-1, 1] > 0.06)
    if len(pauses) and random.random() < 0.5:
        cut = int(random.choice(pauses))
        first, after = (0, cut) if random.random() < 0.5 else (cut, after)
    lead, tail = random.uniform(0, 0.5, 2) * (random.random(2) < 0.75)
    return _at_speed(phrase.excerpt(first, after, lead, tail), random.uniform(0.85, 1.2))


def join(parts: Sequence[Speech], gaps: Sequence[float] | Floats) -> Speech:
    """One after another, each followed by its gap of digital silence."""
    padded = [
        np.pad(part.samples, (0, int(gap * SAMPLE_RATE)))
        for part, gap in zip(parts, gaps, strict=True)
    ]
    offsets = np.cumsum([0, *map(len, padded)]) / SAMPLE_RATE
    return Speech(
        np.concatenate(padded),
        [word for part in parts for word in part.words],
        np.concatenate([part.spans + offset for part, offset in zip(parts, offsets, strict=False)]),
        parts[0].language,
    )


def scenes(phrases: Sequence[Speech], random: Generator) -> Iterator[Speech]:
    """Endless windows: single clips, and phrases joined until a window is full."""
    while True:
        at = int(random.integers(len(phrases)))
        parts: list[Speech] = []
        gaps: list[float] = []
        room = _WINDOW_SECONDS if random.random() < 0.55 else random.uniform(0, 13)
        longest_gap = random.choice([0, 0.7, 5], p=[0.68, 0.25, 0.07])
        while True:
            part = _varied(phrases[at % len(phrases)], random)
            gap = random.uniform(0, longest_gap)
            room -= part.seconds + gap
            if parts and (room < 0 or part.language != parts[0].language):
                break
            parts.append(part)
            gaps.append(gap)
            at = at + 1 if random.random() < 0.7 else int(random.integers(len(phrases)))
        scene = join(parts, gaps)
        yield replace(scene, samples=_degraded(scene.samples, random))
