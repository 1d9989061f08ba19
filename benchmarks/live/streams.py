"""Plays a recording into a live server in real time, and notes when each word comes back."""

import asyncio
import json
import time
from dataclasses import dataclass, field

from websockets.asyncio.client import connect

from app.audio import SAMPLE_RATE

FRAME_SECONDS = 0.04
TAIL_SECONDS = 3  # of silence, so that the last words settle by themselves


@dataclass
class Stream:
    finals: list = field(default_factory=list)
    """Each word's text, and the second at which it came."""
    spans: list = field(default_factory=list)
    shown: list = field(default_factory=list)
    """At each change: the second, and every word then on the screen."""
    flush_seconds: list = field(default_factory=list)


async def _play(socket, samples, start, flush_at, asked):
    pcm = (samples.clip(-1, 1) * 32767).astype("<i2").tobytes() + bytes(
        2 * SAMPLE_RATE * TAIL_SECONDS
    )
    size, flush_at = round(2 * SAMPLE_RATE * FRAME_SECONDS), list(flush_at)
    for number, place in enumerate(range(0, len(pcm), size), 1):
        await asyncio.sleep(start + number * FRAME_SECONDS - time.perf_counter())
        await socket.send(pcm[place : place + size])
        if flush_at and number * FRAME_SECONDS >= flush_at[0]:
            del flush_at[0]
            asked.append(time.perf_counter() - start)
            await socket.send('{"type": "flush"}')


async def ours(url, samples, flush_at=()):
    stream, asked = Stream(), []
    async with connect(f"{url.replace('http', 'ws')}/live?encoding=s16le") as socket:
        start = time.perf_counter()

        async def send():
            await _play(socket, samples, start, flush_at, asked)
            await socket.send('{"type": "end"}')

        sending = asyncio.create_task(send())
        async for message in socket:
            event, now = json.loads(message), time.perf_counter() - start
            words = [word["word"] for word in event.get("words", ())]
            if event["type"] in ("partial", "final"):
                stream.shown.append((now, [text for text, _ in stream.finals] + words))
            if event["type"] == "final":
                stream.finals += [(word, now) for word in words]
                stream.spans += [(word["start"], word["end"]) for word in event["words"]]
            if event.get("ends") == "flush":
                stream.flush_seconds.append(now - asked.pop(0))
        await sending
    return stream


async def whisperlivekit(url, samples):
    """Each of its messages holds all the settled lines, and the unsettled text."""
    stream = Stream()
    async with connect(f"{url.replace('http', 'ws')}/asr", ping_interval=None) as socket:
        start = time.perf_counter()

        async def send():
            await _play(socket, samples, start, (), [])
            await socket.send(b"")

        sending = asyncio.create_task(send())
        async for message in socket:
            event, now = json.loads(message), time.perf_counter() - start
            if event.get("type") == "ready_to_stop":
                break
            settled = " ".join(line.get("text") or "" for line in event.get("lines", ())).split()
            stream.finals += [(word, now) for word in settled[len(stream.finals) :]]
            stream.shown.append((now, settled + event.get("buffer_transcription", "").split()))
        await sending
    return stream
