"""`saidwhen convert`."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from app.cli.files import Outputs, add_output_flags
from app.core.errors import SaidwhenError
from app.formats import read_transcript


def configure(parser: ArgumentParser) -> None:
    parser.add_argument(
        "paths", nargs="+", type=Path, metavar="PATH", help="A JSON result, or a folder of them."
    )
    add_output_flags(parser, "srt")


def run(arguments: Namespace) -> int:
    outputs = Outputs(arguments, ["srt"])
    for item in outputs.plan(arguments.paths, frozenset({".json"})):
        try:
            outputs.write(item, read_transcript(item.source.read_bytes()))
        except (SaidwhenError, OSError) as error:
            outputs.fail(item.source, error)
    return outputs.exit_status()
