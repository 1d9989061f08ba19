import os
import subprocess
import sys


def test_no_library_keeps_a_device_id_or_usage_reports(tmp_path, clip, settings, engine):
    """ONNX Runtime stores both in the home folder before it sends them, unless it sees a CI."""
    (home := tmp_path / "home").mkdir()
    folders = ["--cache-dir", settings.cache_dir, "--data-dir", tmp_path / "data"]
    command = [sys.executable, "-m", "app.cli", "transcribe", clip, "--model", "tiny", *folders]
    environment = {"HOME": str(home), "PATH": os.environ["PATH"]}
    subprocess.run([*command, "-o", tmp_path], env=environment, check=True, capture_output=True)
    assert (tmp_path / "clip.json").exists() and not list(home.iterdir())
