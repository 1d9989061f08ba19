"""`saidwhen transcribe`."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from app.cli.batch import add_model_flags, run_batch
from app.cli.files import Outputs, add_output_flags

# What is taken from a folder. A file that is named is tried whatever its name.
_MEDIA = """
3g2 3gp aac ac3 aif aifc aiff amr ape asf au avi caf dts eac3 flac flv gsm m2ts m4a m4b m4v mka mkv
mov mp2 mp3 mp4 mpeg mpg mpga mts mxf oga ogg ogv opus ra rm sph spx ts vob w64 wav weba webm wma
wmv wv
"""
_MEDIA_SUFFIXES = frozenset(f".{name}" for name in _MEDIA.split())


def configure(parser: ArgumentParser) -> None:
    parser.add_argument(
        "paths", nargs="+", type=Path, metavar="PATH", help="Audio or video, or a folder of it."
    )
    add_output_flags(parser, "json,srt")
    add_model_flags(parser)


def run(arguments: Namespace) -> int:
    outputs = Outputs(arguments, ["json", "srt"])
    return run_batch(arguments, outputs.plan(arguments.paths, _MEDIA_SUFFIXES), outputs)
