"""Awkward media files, and seeded damage to them."""

from fractions import Fraction

import av
import numpy as np

from tests.speech import RATE, write

# name, codec, sample rate
FORMATS = [
    ("a.wav", "pcm_s16le", 16000),
    ("u8.wav", "pcm_u8", 22050),
    ("s24.wav", "pcm_s24le", 48000),
    ("float.wav", "pcm_f32le", 44100),
    ("mulaw.wav", "pcm_mulaw", 8000),
    ("a.aiff", "pcm_s16be", 44100),
    ("a.flac", "flac", 16000),
    ("a.mp3", "libmp3lame", 44100),
    ("a.aac", "aac", 44100),
    ("index_at_end.m4a", "aac", 44100),
    ("a.opus", "libopus", 48000),
    ("a.webm", "libopus", 48000),
    ("a.mka", "ac3", 48000),
    ("a.ts", "mp2", 48000),
    ("a.wma", "wmav2", 44100),
]


def encode(folder, samples, name, codec, rate):
    return write(folder / name, samples, codec, rate, bit_rate=128000 if codec == "wmav2" else None)


def write_film(path, tracks, seconds, audio_delay=0, default_track=0, picture="mpeg4", **options):
    """A black video with these mono audio tracks."""
    with av.open(str(path), "w", options=options) as container:
        is_mp3 = path.suffix == ".mp3"
        codec = "libmp3lame" if is_mp3 else "libopus" if path.suffix == ".webm" else "aac"
        streams = [container.add_stream(codec, 48000, layout="mono") for _ in tracks]
        if picture:
            video = container.add_stream(picture, 2)
            video.cctx.width = video.cctx.height = 32
            video.cctx.pix_fmt = "yuvj420p" if picture == "mjpeg" else "yuv420p"
        for number, stream in enumerate(streams):
            stream.disposition = av.stream.Disposition.default if number == default_track else 0
        for _ in range(0 if not picture else 1 if is_mp3 else 2 * seconds):
            black = av.VideoFrame.from_ndarray(np.zeros((32, 32, 3), np.uint8))
            container.mux(video.encode(black))
        if picture:
            container.mux(video.encode(None))
        for stream, samples in zip(streams, tracks, strict=True):
            frame = av.AudioFrame.from_ndarray(samples[None], "flt", "mono")
            frame.sample_rate, frame.time_base = RATE, Fraction(1, RATE)
            frame.pts = audio_delay * RATE
            container.mux(stream.encode(frame))
            container.mux(stream.encode(None))
    return path


def damage(data, random):
    """Cut short, overwritten in places (the header most often), or with a piece missing."""
    data, kind = bytearray(data), random.integers(4)
    at = int(random.integers(len(data)))
    if kind == 0:
        del data[int(len(data) * random.random() ** 3) :]
    elif kind == 1:
        for place in (len(data) * random.random(random.integers(1, 40)) ** 6).astype(int):
            data[place] = random.integers(256)
    elif kind == 2:
        size = len(data[at : at + int(random.integers(1, 4000))])
        data[at : at + size] = random.bytes(size) if random.random() < 0.5 else bytes(size)
    else:
        del data[at : at + int(random.integers(1, 4000))]
    return bytes(data)
