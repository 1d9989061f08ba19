import json
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from praatio import textgrid

from app.calibration.corpus import read_corpus
from app.calibration.scoring import reference_spans
from app.core.errors import SetupError
from app.core.options import Options
from app.engines.base import Excerpt
from app.engines.whisper.calibration import SHIPPED, Calibration
from app.engines.whisper.engine import WhisperEngine
from tests.speech import SENTENCES, silence, speak, write


def test_bare_audio_calibrates_another_checkpoint(settings, tmp_path):
    (folder := tmp_path / "audio").mkdir()
    for number, sentence in enumerate(SENTENCES):
        write(folder / f"{number}.flac", speak([sentence])[0], "flac")
    (folder / "notes.txt").write_text("not audio")
    command = [sys.executable, "-m", "app.cli", "calibrate", "tiny.en", folder, "--teacher", "tiny"]
    run = subprocess.run(
        [*command, "--minutes", "4", "--data-dir", tmp_path], capture_output=True, text=True
    )
    assert run.returncode == 0, run.stderr
    before, after = map(float, re.findall(r"%, ([\d.]+) ms", run.stdout))
    assert after < 25 < before
    engine = WhisperEngine(settings.model_copy(update={"model": "tiny.en", "data_dir": tmp_path}))
    [saved] = (tmp_path / "calibrations").iterdir()
    assert engine.accept(Options(), False) == "calibrated"
    assert np.array_equal(
        engine.timer.calibration.readout.probe, Calibration.load(saved).readout.probe
    )


def test_json_and_textgrid_give_the_same_labels(tmp_path):
    entries = [(0.1, 0.4, "café"), (0.4, 0.6, "sp"), (0.6, 0.9, "noir")]
    grid = textgrid.Textgrid()
    grid.addTier(textgrid.IntervalTier("phones", [(0.1, 0.2, "k")], 0, 1))
    grid.addTier(textgrid.IntervalTier("words", entries, 0, 1))
    grid.save(str(tmp_path / "a.TextGrid"), "long_textgrid", includeBlankSpaces=True)
    # Praat saves text that is not ASCII as UTF-16.
    (tmp_path / "b.TextGrid").write_text((tmp_path / "a.TextGrid").read_text("utf-8"), "utf-16")
    words = [{"word": word, "start": start, "end": end} for start, end, word in entries]
    (tmp_path / "c.json").write_text(json.dumps({"words": words}), "utf-8-sig")
    (tmp_path / "d.json").write_text(json.dumps({"segments": [{"words": words}]}))
    for name in "abcd":
        write(tmp_path / f"{name}.wav", silence(1))
    read = [(speech.words, speech.spans.tolist()) for speech in read_corpus(tmp_path, None)]
    assert read == [(["café", "noir"], [[0.1, 0.4], [0.6, 0.9]])] * 4


def test_times_in_milliseconds_are_refused(tmp_path):
    write(tmp_path / "a.wav", silence(1))
    (tmp_path / "a.json").write_text('{"words": [{"word": "hi", "start": 100, "end": 400}]}')
    with pytest.raises(SetupError, match="in seconds"):
        list(read_corpus(tmp_path, None))


def test_words_are_matched_by_their_letters():
    spans = np.arange(10).reshape(5, 2)
    found = reference_spans(
        ["Open-minded,", "cat", "你好"], ["open", "minded", "cap", "你", "好"], spans
    )
    assert np.array_equal(found, [[0, 3], [np.nan, np.nan], [6, 9]], equal_nan=True)


def test_calibrations_ship_for_the_usual_models():
    names = {path.stem for path in SHIPPED.glob("*.npz") if Calibration.load(path).heads}
    assert names >= {"tiny", "base", "small", "medium", "turbo"}


def test_a_version_1_calibration_still_times_words(engine, monkeypatch):
    stored = Calibration.load(Path(__file__).parent / "stored" / "calibration-version-1.npz")
    assert stored.fits(engine.timer.fingerprint)
    monkeypatch.setattr(engine.timer, "calibration", stored)
    samples, [span] = speak(SENTENCES[:1])
    words = engine.recognise([Excerpt(samples, Options(), "en")])[0].words
    assert (words[0].start, words[-1].end) == pytest.approx(span, abs=0.08)
