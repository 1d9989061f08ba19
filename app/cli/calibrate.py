"""`saidwhen calibrate`."""

import os
from argparse import ArgumentParser, Namespace
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

from app.calibration.run import calibrate
from app.cli.flags import add_flags, read_flags
from app.core.errors import InvalidOption
from app.core.logs import configure_logging
from app.core.settings import Settings
from app.worker.tuning import tuned_environment


def configure(parser: ArgumentParser) -> None:
    parser.add_argument(
        "checkpoint", metavar="MODEL", help="Short name, Hugging Face id or folder."
    )
    parser.add_argument(
        "folders",
        metavar="FOLDER",
        type=Path,
        nargs="+",
        help="Audio, with word times in a .json or .TextGrid file of the same name, or bare.",
    )
    parser.add_argument(
        "--teacher", default="small", help="The calibrated model that labels bare audio."
    )
    parser.add_argument(
        "--minutes", type=float, default=60, help="How much varied audio to make and fit on."
    )
    parser.add_argument(
        "--output", type=Path, help="Default: in the data folder, where it is found."
    )
    add_flags(parser, Settings, "settings")


def run(arguments: Namespace) -> int:
    arguments.model = arguments.checkpoint
    settings = read_flags(arguments, Settings)
    for folder in arguments.folders:
        if not folder.is_dir():
            raise InvalidOption(f"{folder} is not a folder.")
    os.environ.update(tuned_environment())  # which only a new process heeds
    with ProcessPoolExecutor(1, get_context("spawn"), configure_logging, (settings,)) as process:
        options = arguments.folders, arguments.teacher, arguments.minutes, arguments.output
        report = process.submit(calibrate, settings, *options).result()
    print(f"Held-out edges of {report.words} words: share within 50 ms, mean error")
    print(f"  before (standard):  {report.before}")
    print(f"  after (calibrated): {report.after}")
    print(f"Saved {report.path}")
    return 0
