import json
import shutil
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from app.cli import main
from app.formats import MEDIA_TYPES
from tests.formats.helpers import read_back
from tests.invariants import check_invariants
from tests.speech import SENTENCES, plain

SAVED = Path(__file__).parents[1] / "formats" / "saved" / "0.1.0.json"


@pytest.fixture
def saidwhen(tmp_path, monkeypatch, capfd):
    """Runs a command line in an empty folder; gives its status, output and errors."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SAIDWHEN_MODEL", "tiny")
    monkeypatch.setenv("SAIDWHEN_DATA_DIR", str(tmp_path / ".data"))
    return lambda line: (main(line.split()), *capfd.readouterr())


def put(source, *names):
    for name in names:
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(source, name)


def files(folder):
    return {str(path.relative_to(folder)) for path in Path(folder).rglob("*") if path.is_file()}


def test_a_folder_is_mirrored_and_a_bad_file_stops_nothing(saidwhen, clip):
    put(clip, "in/a.v1.wav", "in/deep/b.WAV", "in/._a.wav")
    put(SAVED, "in/0-broken.mp3", "in/notes.pdf")
    status, _, errors = saidwhen("transcribe in missing.wav -o out -f json,vtt --cue-level token")
    assert status == 1
    assert "0-broken.mp3: " in errors and "missing.wav: " in errors and "2 files failed" in errors
    assert files("out") == {"a.v1.json", "a.v1.vtt", "deep/b.json", "deep/b.vtt"}
    words = check_invariants(json.loads(Path("out/deep/b.json").read_text()))
    assert len(read_back(Path("out/deep/b.vtt").read_text())) > len(words) > 20


def test_nothing_is_overwritten_unasked(saidwhen, clip):
    put(clip, "talk.wav")
    Path("talk.srt").write_text("mine")
    status, _, errors = saidwhen("transcribe talk.wav --model no-model-is-loaded")
    assert status == 1 and "talk.srt exists" in errors and not Path("talk.json").exists()
    assert saidwhen("transcribe talk.wav --skip-existing")[0] == 0
    assert Path("talk.srt").read_text() == "mine"
    assert saidwhen("convert talk.json --overwrite")[0] == 0
    assert plain(read_back(Path("talk.srt").read_text())[0].text) == plain(SENTENCES[0])


def test_files_in_flight_survive_the_workers_death(tmp_path, clip, long_clip):
    put(clip, tmp_path / "a.wav")
    put(long_clip, tmp_path / "b.wav", tmp_path / "c.wav")
    command = [sys.executable, "-m", "app.cli", "transcribe", tmp_path, "-f", "txt"]
    with psutil.Popen([*command, "--model", "tiny"], stderr=subprocess.PIPE, text=True) as process:
        assert any(line.startswith("Wrote") for line in process.stderr)
        for worker in process.children():
            worker.kill()
        process.stderr.read()
        assert process.wait() == 0
    assert all("weather" in (tmp_path / f"{name}.txt").read_text() for name in "abc")


def test_align_retimes_subtitles_and_leaves_the_original(saidwhen, clip):
    put(clip, "film.wav")
    original = f"1\n00:01:00,000 --> 00:01:04,000\n{SENTENCES[1]}\n"
    Path("film.srt").write_text(original)
    assert saidwhen("align film.wav film.srt --overwrite")[0] == 0
    [cue] = read_back(Path("film.aligned.srt").read_text())
    assert cue.text == SENTENCES[1] and 3500 < cue.start < 5000
    assert Path("film.srt").read_text() == original


def test_two_files_never_share_an_output(saidwhen):
    put(SAVED, "a/talk.json", "b/talk.json")
    status, _, errors = saidwhen("convert a/talk.json a/../a/talk.json b -o out --overwrite")
    assert status == 1 and errors.count("already the output of a/talk.json") == 1


def test_convert_writes_every_format_and_keeps_its_source(saidwhen):
    put(SAVED, "talk.json")
    assert saidwhen("convert talk.json -f all -q") == (0, "", "")
    assert files(".") == {f"talk.{format}" for format in MEDIA_TYPES if format != "rttm"}
    assert "its own output" in saidwhen("convert talk.json -f json --overwrite")[2]
    assert Path("talk.json").read_bytes() == SAVED.read_bytes()


def test_convert_prints_with_no_model_and_no_heavy_imports():
    command = [sys.executable, "-X", "importtime", "-m", "app.cli", "convert", SAVED]
    done = subprocess.run([*command, "-o", "-", "-f", "txt"], capture_output=True, text=True)
    assert done.stdout == SENTENCES[0] + "\n"
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "pysubs2" in imported
    assert not imported & {"av", "ctranslate2", "onnxruntime", "fastapi", "huggingface_hub"}


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("convert a.json -f docx", "'docx' is not one of"),
        ("convert a.json -f srt,vtt -o -", "one format"),
        ("convert a.json --max-lines 0", "--max-lines"),
        ("convert a.json -o a.json/out", "not a folder"),
        ("transcribe .", "holds no files"),
        ("transcribe a.json -f srt --language klingon", "unknown language"),
        ("align a.json missing.txt", "missing.txt: No such file"),
    ],
)
def test_mistakes_are_named(saidwhen, line, cause):
    put(SAVED, "a.json")
    status, _, errors = saidwhen(line)
    assert status == 1 and cause in errors


def test_a_new_users_slips_are_answered(clip, capsys):
    assert main([]) == 2 and "transcribe" in capsys.readouterr().err
    assert main(["transcribe", str(clip), "--model", "smal", "-o", "-"]) == 1
    assert "Did you mean small?" in capsys.readouterr().err


def test_align_names_its_guesses_and_writes_nothing_for_a_wrong_text(clip, tmp_path, capsys):
    def align(*lines):
        cues = (f"{n}\n0:0:{4 * n},0 --> 0:0:{4 * n + 1},0\n{it}\n\n" for n, it in enumerate(lines))
        (text := tmp_path / "a.srt").write_text("".join(cues), "utf-16")
        return main(
            [
                "align",
                str(clip),
                str(text),
                "--model",
                "tiny",
                "-f",
                "json,srt",
                "-o",
                str(tmp_path / "out"),
            ]
        )

    assert align(*SENTENCES[7:10]) == 1 and not (tmp_path / "out").exists()
    assert align(*SENTENCES[:2], "[door slams]") == 0
    assert "cue 3 was not heard" in capsys.readouterr().err
