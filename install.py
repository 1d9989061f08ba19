"""Installs saidwhen into a virtual environment, with the versions in constraints.txt.

This file has to run on any Python 3, so that it can say when the one in use will not do.
"""

import argparse
import platform
import shutil
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
PYTHON_VERSION = (ROOT / ".python-version").read_text().strip()


def obstacle() -> str:
    """Why the libraries cannot be installed here; empty if they can."""
    version = ".".join(platform.python_version_tuple()[:2])
    if version != PYTHON_VERSION:
        return (
            f"saidwhen needs Python {PYTHON_VERSION}, the latest that ONNX Runtime is built for, "
            f"and this is {version}. Install it, and run: python{PYTHON_VERSION} install.py"
        )
    if platform.system() == "Darwin" and platform.machine() == "x86_64":
        return "ONNX Runtime is not built for Intel Macs. Use the container: docker compose up"
    if platform.system() == "Linux" and platform.libc_ver()[0] != "glibc":
        return "CTranslate2 is not built for musl, as on Alpine. Use the container, or Debian."
    return ""


def has_usable_gpu() -> bool:
    # CTranslate2's Arm wheels have no CUDA.
    return bool(shutil.which("nvidia-smi")) and platform.machine() in ("x86_64", "AMD64")


def prepare(folder: Path) -> Path:
    """The environment's Python. An environment that is half made, or outdated, is made again."""
    python = folder / ("Scripts/python.exe" if platform.system() == "Windows" else "bin/python")
    if python.exists():
        pip = subprocess.run([python, "-m", "pip", "--version"], capture_output=True, text=True)
        if pip.stdout.strip().endswith(f"(python {PYTHON_VERSION})"):
            return python
    # Only a folder that is an environment may be emptied.
    is_environment = (folder / "pyvenv.cfg").exists()
    venv.create(
        folder, clear=is_environment, symlinks=platform.system() != "Windows", with_pip=True
    )
    return python


def main() -> None:
    parser = argparse.ArgumentParser(description="Installs saidwhen into a virtual environment.")
    parser.add_argument("extras", nargs="*", help="cuda (added if there is a GPU), s3 or dev")
    parser.add_argument("--venv", type=Path, default=ROOT / ".venv")
    arguments = parser.parse_args()
    if reason := obstacle():
        sys.exit(reason)
    extras = sorted({*arguments.extras, *(["cuda"] if has_usable_gpu() else [])})
    python = prepare(arguments.venv.resolve())

    def install(*what: str) -> None:
        command = [
            str(python),
            "-m",
            "pip",
            "install",
            "--quiet",
            "--constraint",
            "constraints.txt",
        ]
        if subprocess.run([*command, *what], cwd=ROOT).returncode:
            sys.exit("The installation failed. Mend the cause above, and run it again.")

    install("--editable", f".[{','.join(extras)}]" if extras else ".")
    if "cuda" in extras:
        # ONNX Runtime's two builds share one folder, and the one installed last is the one used.
        install("--force-reinstall", "--no-deps", "onnxruntime-gpu")


if __name__ == "__main__":
    main()
