"""The `saidwhen` command. Each subcommand is a module here with `configure` and `run`."""

import sys
from argparse import ArgumentParser
from collections.abc import Sequence
from importlib import import_module
from importlib.metadata import version

from app.core.errors import SaidwhenError

_COMMANDS = {
    "serve": "Run the HTTP service.",
    "transcribe": "Transcribe files and folders, with no server.",
    "listen": "Print the words of standard input as they are said.",
    "align": "Time the words of your own text or subtitles.",
    "convert": "Turn saved JSON results into other formats, with no model.",
    "calibrate": "Fit word times to a checkpoint.",
    "worker": "Run background jobs for a server started with --api-only.",
}


def main(argv: Sequence[str] | None = None) -> int:
    argv = sys.argv[1:] if argv is None else argv
    parser = ArgumentParser("saidwhen", description="Tells exactly when each word was said.")
    parser.add_argument("--version", action="version", version=version("saidwhen"))
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for name, summary in _COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=summary)
        if name in argv[:1]:  # only the one in use is imported, to start quickly
            module = import_module(f"app.cli.{name}")
            module.configure(command)
            command.set_defaults(run=module.run)
    if not argv:
        parser.print_help(sys.stderr)
        return 2
    arguments = parser.parse_args(argv)
    try:
        return int(arguments.run(arguments))
    except SaidwhenError as error:
        print(f"saidwhen: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
