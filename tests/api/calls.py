"""Ways for tests to call the server, well and badly."""

import http.client
import json
import socket
import time
from contextlib import contextmanager
from urllib.parse import urlsplit

import psutil

BOUNDARY = "edge"
MULTIPART = f"multipart/form-data; boundary={BOUNDARY}"
FILE_HEAD = (
    f'--{BOUNDARY}\r\nContent-Disposition: form-data; name="file"; filename="a"\r\n\r\n'.encode()
)
FILE_TAIL = f"\r\n--{BOUNDARY}--\r\n".encode()


def post(client, path, file, headers=None, **fields):
    data = file if isinstance(file, bytes) else file.read_bytes()
    return client.post(path, files={"file": ("a.wav", data)}, data=fields, headers=headers)


def refusal(response, status):
    assert response.status_code == status, response.text
    error = response.json()["error"]
    assert set(error) == {"message", "type", "param", "code"}
    return error


def events(lines):
    """(name, data) for each server-sent event."""
    name = None
    for line in lines:
        if line.startswith("event: "):
            name = line.removeprefix("event: ")
        elif line.startswith("data: "):
            yield name, json.loads(line.removeprefix("data: "))


@contextmanager
def started_upload(server, length, sent=b"", path="/transcribe", headers=""):
    """A connection that has announced `length` bytes of body, and sent only `sent`."""
    address = urlsplit(server.url)
    with socket.create_connection((address.hostname, address.port), timeout=60) as connection:
        head = f"POST {path} HTTP/1.1\r\nHost: {address.netloc}\r\nContent-Type: {MULTIPART}\r\n"
        connection.sendall(f"{head}Content-Length: {length}\r\n{headers}\r\n".encode() + sent)
        yield connection


def whole_upload(server, file, path="/transcribe", **fields):
    part = '--{}\r\nContent-Disposition: form-data; name="{}"\r\n\r\n{}\r\n'
    body = "".join(part.format(BOUNDARY, *field) for field in fields.items()).encode()
    body += FILE_HEAD + file.read_bytes() + FILE_TAIL
    return started_upload(server, len(body), body, path)


def reply_on(connection):
    reply = http.client.HTTPResponse(connection)
    reply.begin()
    return reply


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return result


def uploads_in(data_dir):
    return list((data_dir / "uploads").glob("*/*"))


def worker_of(server):
    (worker,) = psutil.Process(server.process.pid).children()
    return worker
