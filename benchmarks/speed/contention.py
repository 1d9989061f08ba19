"""What other work on the machine costs a request.

python -m benchmarks.speed.contention SPEECH [MODEL]
"""

import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

from benchmarks.common.contenders import print_header, print_row, saidwhen
from benchmarks.common.recordings import joined, read_clips


@contextmanager
def busy_core():
    with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as process:
        try:
            yield
        finally:
            process.kill()


def one_by_one(server, clips):
    """With a pause before each, in which a job takes the cores back."""
    return sum(time.sleep(0.2) or server.run([clip])[0] for clip in clips)


def main(speech, model="base"):
    clips = read_clips(speech, "librispeech-other")[:10]
    talks = read_clips(speech, "longform")
    with (
        tempfile.TemporaryDirectory() as folder,
        saidwhen(model) as default,
        saidwhen(model, "cpu", "--threads", "1") as narrow,
    ):
        long = joined(talks, Path(folder, "long.wav"), 60)
        print_header(f"{model}, seconds", "10 clips", f"{long.seconds:.0f} s of speech")

        def measure(name, server):
            print_row(name, f"{one_by_one(server, clips):.2f}", f"{server.run([long])[0]:.2f}")

        measure("An idle machine", default)
        with busy_core():
            measure("A busy core", default)
            measure("A busy core, --threads 1", narrow)
        default.post(joined(talks, Path(folder, "job.wav"), 3600).path, "/jobs")
        time.sleep(2)
        measure("A running job", default)


if __name__ == "__main__":
    main(*sys.argv[1:])
