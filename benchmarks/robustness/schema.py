"""Sends requests generated from our own OpenAPI document, valid and not. None may get a 5xx, or a
reply that the document does not describe.

    python -m benchmarks.robustness.schema
"""

import tempfile
from argparse import ArgumentParser
from collections import Counter
from pathlib import Path

import schemathesis
from hypothesis import HealthCheck, given, settings, strategies
from schemathesis import GenerationMode
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import (
    content_type_conformance,
    response_schema_conformance,
    status_code_conformance,
)

from tests.server import run_server
from tests.speech import say, write

CHECKS = [
    not_a_server_error,
    status_code_conformance,
    content_type_conformance,
    response_schema_conformance,
]


def try_operation(operation, audio, examples):
    statuses = Counter()

    @given(strategies.one_of(*map(operation.as_strategy, GenerationMode)), strategies.booleans())
    @settings(
        max_examples=examples,
        derandomize=True,
        deadline=None,
        suppress_health_check=list(HealthCheck),
    )
    def call(case, random_file):
        # Random bytes stop at the decoder; a good file lets the options reach the model.
        if isinstance(case.body, dict) and not random_file:
            case.body = case.body | dict.fromkeys({"file", "audio_file"} & set(case.body), audio)
        statuses[case.call_and_validate(checks=CHECKS, timeout=120).status_code] += 1

    call()
    return statuses


def try_all(url, audio, examples):
    """The statuses that each operation gave. Raises at a reply that fails a check."""
    operations = schemathesis.openapi.from_url(f"{url}/openapi.json").get_all_operations()
    return {each.ok().label: try_operation(each.ok(), audio, examples) for each in operations}


def main():
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--examples", type=int, default=100, help="for each operation")
    examples = parser.parse_args().examples
    with tempfile.TemporaryDirectory() as folder, Path(folder, "log").open("w") as log:
        audio = write(Path(folder, "word.wav"), say("Good morning.")).read_bytes()
        with run_server(folder, log=log) as server:
            for label, statuses in try_all(server.url, audio, examples).items():
                print(f"{label:32} {dict(sorted(statuses.items()))}")


if __name__ == "__main__":
    main()
