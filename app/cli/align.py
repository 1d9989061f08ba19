"""`saidwhen align`."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from app.cli.batch import add_model_flags, run_batch
from app.cli.files import Outputs, add_output_flags
from app.core.errors import InvalidOption
from app.formats.script import read_script


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("audio", type=Path, metavar="AUDIO", help="Audio or video.")
    parser.add_argument(
        "text", type=Path, metavar="TEXT", help="Plain text, Markdown or subtitles."
    )
    add_output_flags(parser, "that of the subtitles given, or json,srt for plain text")
    add_model_flags(parser)


def run(arguments: Namespace) -> int:
    try:
        script = read_script(arguments.text.read_bytes())
    except OSError as error:
        raise InvalidOption(f"{arguments.text}: {error.strerror}") from None
    except InvalidOption as error:
        raise InvalidOption(f"{arguments.text}: {error.message.removeprefix('text: ')}") from None
    if arguments.audio.is_dir():
        raise InvalidOption(f"{arguments.audio}: a text is aligned to one file, not a folder.")
    own = script.subtitle_format
    outputs = Outputs(arguments, [own] if own else ["json", "srt"])
    # Apart from the audio's name alone, which the user's own text is likely to have.
    items = outputs.plan([arguments.audio], frozenset(), infix=".aligned")
    return run_batch(arguments, items, outputs, script)
