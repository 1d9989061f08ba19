"""Which files a command reads, and where it writes. Nothing is overwritten unasked."""

import os
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import cast

from tqdm import tqdm

from app.cli.flags import add_flags, read_flags
from app.core.errors import InvalidOption, SaidwhenError
from app.core.transcript import Transcript
from app.formats import MEDIA_TYPES, Format, FormatOptions, render
from app.formats.script import Script

_STANDARD_OUTPUT = Path("-")


@dataclass(frozen=True)
class Item:
    source: Path
    targets: dict[Format, Path]


def add_output_flags(parser: ArgumentParser, default: str) -> None:
    group = parser.add_argument_group("output")
    group.add_argument(
        "-f",
        "--format",
        action="append",
        help=f"Any of {', '.join(MEDIA_TYPES)}, separated by commas, or `all`. Default: {default}",
    )
    group.add_argument(
        "-o",
        "--output-dir",
        type=Path,
        help="Folder to write into, or `-` for standard output. Default: beside each file",
    )
    existing = group.add_mutually_exclusive_group()
    existing.add_argument("--overwrite", action="store_true", help="Replace files that exist.")
    existing.add_argument(
        "--skip-existing", action="store_true", help="Write only the files that are missing."
    )
    group.add_argument("-q", "--quiet", action="store_true", help="Print nothing but errors.")
    add_flags(parser, FormatOptions, "subtitles")


class Outputs:
    """One command's files. A failure is reported and counted, and the rest go on."""

    def __init__(self, arguments: Namespace, default: Sequence[Format]) -> None:
        self.options = read_flags(arguments, FormatOptions)
        self.quiet: bool = arguments.quiet
        self._folder: Path | None = arguments.output_dir
        self._overwrite: bool = arguments.overwrite
        self._skip_existing: bool = arguments.skip_existing
        self._failures = 0
        self.printing = self._folder == _STANDARD_OUTPUT
        default = default[:1] if self.printing else default
        self.formats = _formats(arguments.format) if arguments.format else list(default)
        if self.printing and len(self.formats) > 1:
            raise InvalidOption("Standard output takes one format; choose it with --format.")

    def fail(self, path: Path, error: SaidwhenError | OSError | str) -> None:
        if isinstance(error, OSError):
            path, error = error.filename or path, error.strerror or str(error)
        self._failures += 1
        tqdm.write(f"saidwhen: {path}: {error}", sys.stderr)

    def exit_status(self) -> int:
        if self._failures > 1:
            print(f"saidwhen: {self._failures} files failed.", file=sys.stderr)
        return 1 if self._failures else 0

    def plan(self, paths: Sequence[Path], suffixes: frozenset[str], infix: str = "") -> list[Item]:
        """What there is to do. Clashes are found here, before any time is spent."""
        sources: dict[Path, tuple[Path, Path]] = {}
        for path in paths:
            for source, relative in self._find(path, suffixes):
                sources.setdefault(source.parent.resolve() / source.name, (source, relative))
        if self.printing:
            return [Item(source, {self.formats[0]: Path()}) for source, _ in sources.values()]

        items, claimed = [], dict[Path, Path]()
        for source, relative in sources.values():
            base = self._folder / relative if self._folder else source
            targets = {format: base.with_suffix(f"{infix}.{format}") for format in self.formats}
            if len(targets) > 1 and targets.get("json") == source:
                del targets["json"]  # `convert --format all` has that one already
            if self._skip_existing:
                targets = {format: path for format, path in targets.items() if not path.exists()}
            try:
                for target in targets.values():
                    self._check(source, target, claimed.get(target.resolve()))
            except (SaidwhenError, OSError) as error:
                self.fail(source, error)
                continue
            claimed |= {target.resolve(): source for target in targets.values()}
            if targets:
                items.append(Item(source, targets))
        return items

    def _find(self, path: Path, suffixes: frozenset[str]) -> Iterator[tuple[Path, Path]]:
        """Each file, and its place within an output folder."""
        if not path.exists():
            self.fail(path, "there is no such file or folder.")
        elif not path.is_dir():
            yield path, Path(path.name)
        else:
            found = []
            for parent, folders, names in os.walk(path, onerror=lambda e: self.fail(path, e)):
                folders[:] = [name for name in folders if not name.startswith(".")]
                files = (Path(parent, name) for name in names if not name.startswith("."))
                found += [file for file in files if file.suffix.lower() in suffixes]
            if not found:
                self.fail(path, "this folder holds no files of a kind that the command reads.")
            yield from ((file, file.relative_to(path)) for file in sorted(found))

    def _check(self, source: Path, target: Path, rival: Path | None) -> None:
        if rival:
            raise InvalidOption(f"{target} is already the output of {rival}; rename one of them.")
        if target.exists() and target.samefile(source):
            raise InvalidOption("it would be replaced by its own output; write to another folder.")
        if target.exists() and not self._overwrite:
            elsewhere = "choose another folder" if self._folder else "give --output-dir"
            raise InvalidOption(
                f"{target} exists. Give --overwrite or --skip-existing, or {elsewhere}."
            )
        folder = next(parent for parent in target.absolute().parents if parent.exists())
        if not (folder.is_dir() and os.access(folder, os.W_OK)):
            raise InvalidOption(f"{folder} is not a folder that can be written to.")

    def write(self, item: Item, transcript: Transcript, script: Script | None = None) -> None:
        # All are made first, so that nothing is written if one cannot be.
        texts = {
            format: render(transcript, format, self.options, script) for format in item.targets
        }
        for format, target in item.targets.items():
            text = texts[format]
            data = (text + "\n" if format == "json" else text).encode()
            if self.printing:
                with tqdm.external_write_mode():
                    sys.stdout.buffer.write(data)
                    sys.stdout.flush()
                continue
            self._save(target, data)
            if not self.quiet:
                tqdm.write(f"Wrote {target}", sys.stderr)

    def _save(self, target: Path, data: bytes) -> None:
        """Whole or not at all, so that --skip-existing can trust what it finds."""
        target.parent.mkdir(parents=True, exist_ok=True)
        partial = target.with_name(f".saidwhen-{os.getpid()}.partial")
        try:
            partial.write_bytes(data)
            if target.exists() and not self._overwrite:
                raise InvalidOption(f"{target} appeared meanwhile, and was left as it is.")
            partial.replace(target)
        finally:
            partial.unlink(missing_ok=True)


def _formats(values: list[str]) -> list[Format]:
    names = [name.strip().lower() for value in values for name in value.split(",")]
    if unknown := [name for name in names if name not in (*MEDIA_TYPES, "all")]:
        raise InvalidOption(f"--format: {unknown[0]!r} is not one of {', '.join(MEDIA_TYPES)}.")
    if "all" in names:  # RTTM needs speakers, so it has to be named
        names = [name for name in MEDIA_TYPES if name != "rttm" or name in names]
    return cast(list[Format], list(dict.fromkeys(names)))
