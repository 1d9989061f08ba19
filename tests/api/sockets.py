"""Ways for tests to talk to a live session."""

import json
from contextlib import suppress

import numpy as np
from websockets.exceptions import ConnectionClosedError
from websockets.sync.client import connect

from tests.speech import RATE, resample


def open_socket(server, path="/live?encoding=s16le", **how):
    return connect(server.url.replace("http", "ws") + path, open_timeout=60, **how)


def pcm(samples, rate=RATE):
    return (np.clip(resample(samples, RATE, rate), -1, 1) * 32767).astype("<i2").tobytes()


def in_pieces(data, size=3201):
    return [data[start : start + size] for start in range(0, len(data), size)]


def until(socket, **wanted):
    """The messages up to the first that has these fields."""
    messages = [json.loads(socket.recv(60))]
    while not wanted.items() <= messages[-1].items():
        messages.append(json.loads(socket.recv(60)))
    return messages


def rest(socket):
    messages = []
    with suppress(ConnectionClosedError):
        for message in socket:
            messages.append(json.loads(message))
    return messages


def final_text(messages):
    return "".join(message["text"] for message in messages if message["type"] == "final")
