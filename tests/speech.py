"""Speech for tests, synthesised by Piper, and ways to write it to files."""

from functools import cache
from itertools import cycle

import av
import numpy as np
from huggingface_hub import hf_hub_download
from piper_tts import PiperVoice, SynthesisConfig

from app.text.sounds import comparable

RATE = 16_000
SENTENCES = [
    "The weather is very nice today, so we will walk to the market.",
    "My brother bought three apples and a small bottle of water.",
    "Please remember to close the window before you leave the house.",
    "The children played in the garden until it was dark.",
    "She opened the letter and read it slowly by the fire.",
    "Tomorrow morning the train will leave from the other station.",
    "Nobody knew why the old man was waiting near the bridge.",
    "We should talk about the money when the meeting is over.",
    "A large yellow bird was singing on top of the church.",
    "He said that the book was much better than the movie.",
    "They traveled across the country during the long summer.",
    "Our teacher asked everyone to write a story about the ocean.",
]


VOICES = ("en_US-ljspeech-medium", "en_US-john-medium", "en_GB-cori-high")


@cache
def _voice(number):
    name = f"en/{VOICES[number].replace('-', '/')}/{VOICES[number]}.onnx"
    model, config = (hf_hub_download("rhasspy/piper-voices", name + end) for end in ("", ".json"))
    return PiperVoice.load(model, config)


def resample(samples, rate, new_rate):
    size = round(len(samples) * new_rate / rate)
    return (np.fft.irfft(np.fft.rfft(samples), size) * size / len(samples)).astype(np.float32)


def say(text, voice=0):
    """16 kHz samples, the same every time, with no silence at either end."""
    return _said(text, voice)


@cache
def _said(text, voice):
    chunks = list(_voice(voice).synthesize(text, SynthesisConfig(noise_scale=0, noise_w_scale=0)))
    samples = np.concatenate([chunk.audio_float_array for chunk in chunks])
    samples = resample(samples, chunks[0].sample_rate, RATE) * 0.6
    loud = np.flatnonzero(abs(samples) > 0.005)
    return samples[loud[0] : loud[-1]]


def silence(seconds):
    return np.zeros(round(seconds * RATE), np.float32)


def speak(sentences, pause=0.5, lead=0.3, voices=(0,)):
    """Samples, and each sentence's true (start, end). The voices take turns."""
    parts, spans = [silence(lead)], []
    for sentence, voice in zip(sentences, cycle(voices)):
        start = sum(map(len, parts)) / RATE
        parts += [say(sentence, voice), silence(pause)]
        spans.append((start, start + len(parts[-2]) / RATE))
    return np.concatenate(parts), spans


def write(path, samples, codec="pcm_s16le", rate=RATE, format=None, bit_rate=None):
    """`samples` is 16 kHz, [n] or [channels, n]. The container follows the name unless given."""
    samples = np.atleast_2d(samples).astype(np.float32)
    layout = {1: "mono", 2: "stereo", 6: "5.1"}[len(samples)]
    frame = av.AudioFrame.from_ndarray(samples.T.reshape(1, -1).copy(), "flt", layout)
    frame.sample_rate, frame.pts = RATE, 0
    with av.open(str(path), "w", format) as container:
        stream = container.add_stream(codec, rate, layout=layout)
        if bit_rate:
            stream.cctx.bit_rate = bit_rate
        container.mux(stream.encode(frame))
        container.mux(stream.encode(None))
    return path


def plain(text):
    """Words without case or punctuation, for comparing transcripts."""
    return [word for word in map(comparable, text.split()) if word]
