import platform
import subprocess
import venv

import pytest

import install


@pytest.mark.parametrize(
    ("facts", "cause"),
    [
        ({"python_version_tuple": ("3", "15", "0")}, "needs Python 3.14"),
        ({"system": "Darwin", "machine": "x86_64"}, "Intel Macs"),
        ({"system": "Linux", "libc_ver": ("musl", "1.2")}, "musl"),
    ],
)
def test_a_platform_with_no_builds_is_named(monkeypatch, facts, cause):
    assert not install.obstacle()
    for name, value in facts.items():
        monkeypatch.setattr(platform, name, lambda value=value: value)
    assert cause in install.obstacle()


def test_a_half_made_environment_is_made_again_and_a_whole_one_is_kept(tmp_path):
    venv.create(tmp_path, with_pip=False)
    python = install.prepare(tmp_path)
    subprocess.run([python, "-m", "pip", "--version"], check=True)
    (tmp_path / "mine").touch()
    install.prepare(tmp_path)
    assert (tmp_path / "mine").exists()
