"""The real model, with a fault put into the first window that it hears."""

from dataclasses import replace

import numpy as np
import pytest
from faster_whisper.vad import get_vad_model

from app.audio import voice
from app.audio.cutting import cut_windows
from app.audio.voice import CHUNK_SECONDS, detect_voice
from app.audio.windows import Window, WindowShape
from app.core.options import Options
from app.core.stage_times import StageTimes
from app.core.task import Task
from app.engines.scheduler import Scheduler, Ticket
from app.pipeline.file import Pipeline
from app.pipeline.listener import Listener
from tests.speech import RATE, SENTENCES, plain, speak, write


class Faulty:
    def __init__(self, engine, *faults):
        self._engine, self._faults = engine, list(faults)

    def __getattr__(self, name):
        return getattr(self._engine, name)

    def recognise(self, excerpts):
        results = self._engine.recognise(excerpts)
        return [self._faults.pop(0)(result) if self._faults else result for result in results]


def heard(engine, windows, **options):
    listener = Listener(
        Scheduler(engine), Ticket(), Options(language="en", **options), StageTimes()
    )
    return plain("".join(word.timed.text for _, words in listener.hear(windows) for word in words))


@pytest.mark.parametrize(
    "fault",
    [
        lambda result: replace(result, words=result.words[:20]),
        lambda result: replace(result, words=result.words[:13] + result.words[24:]),
        lambda result: replace(result, words=[]),
        lambda result: replace(
            result,
            words=[replace(w, text=" la") for w in result.words],
            outcome=replace(result.outcome, cut_off=True),
        ),
    ],
    ids=["stops early", "skips", "says nothing", "loops"],
)
def test_a_bad_window_is_noticed_and_decoded_again(engine, fault):
    windows = cut_windows(detect_voice([speak(SENTENCES[:5])[0]]), WindowShape(30))
    assert heard(Faulty(engine, fault), windows) == plain(" ".join(SENTENCES[:5]))


@pytest.mark.parametrize("seconds", [11, 12, 13])
def test_a_cut_inside_speech_overlaps_and_keeps_each_word_once(engine, seconds):
    samples = speak(SENTENCES[:3] + SENTENCES[7:9], pause=0)[0]
    # A low hum hides every dip between words.
    hum = 0.15 * np.sin(2 * np.pi * 20 * np.arange(len(samples)) / 16000).astype(np.float32)
    windows = list(cut_windows(detect_voice([samples + hum]), WindowShape(seconds)))
    assert windows[0].seam < np.inf
    assert heard(engine, windows) == plain(" ".join(SENTENCES[:3] + SENTENCES[7:9]))


@pytest.mark.parametrize(("gap", "verses"), [(0, 2), (30, 1)])
def test_an_unsure_verse_is_kept_only_just_after_a_sure_one(engine, gap, verses):
    [window] = cut_windows(detect_voice([speak(SENTENCES[:1])[0]]), WindowShape(30))
    chunks = window.chunks
    later = replace(chunks, position=chunks.position + len(chunks) + int(gap / CHUNK_SECONDS))

    def unsure(result):
        return replace(result, decoding=result.decoding.model_copy(update={"avg_logprob": -0.9}))

    singer = Faulty(engine, lambda result: result, unsure)
    windows = [Window(chunks, tentative=True), Window(later, tentative=True)]
    assert heard(singer, windows, condition_on_previous_text=True) == verses * plain(SENTENCES[0])


def test_a_word_put_down_on_skipped_speech_goes_back_to_its_own(engine):
    samples, spans = speak(SENTENCES[:3], pause=0.8)

    def skips_and_strays(result):
        before, (stray, *after) = result.words[:13], result.words[24:]
        middle = sum(spans[1]) / 2
        return replace(result, words=[*before, stray.shifted(0, middle, middle + 0.3), *after])

    listener = Listener(
        Scheduler(Faulty(engine, skips_and_strays)), Ticket(), Options(), StageTimes()
    )
    [(_, words)] = listener.hear(cut_windows(detect_voice([samples]), WindowShape(30)))
    assert plain("".join(word.timed.text for word in words)) == plain(" ".join(SENTENCES[:3]))
    assert words[24].timed.start == pytest.approx(spans[2][0], abs=0.1)


def test_speech_that_never_gets_words_is_listed(engine, settings, tmp_path):
    samples, spans = speak(SENTENCES[:3], pause=0.8)
    deaf = [lambda result: replace(result, words=[])] * 20
    faulty = Faulty(engine, lambda it: replace(it, words=it.words[:13] + it.words[24:]), *deaf)
    task = Task(write(tmp_path / "a.wav", samples))
    *_, done = Pipeline(task, Scheduler(faulty), Ticket(), settings).run()
    [missed] = done.transcript.missed
    assert (missed.start, missed.end) == pytest.approx(spans[1], abs=0.2)


def test_voice_activity_is_that_of_the_whole_model(monkeypatch):
    monkeypatch.setattr(voice, "_second_look", lambda _, chunks: chunks)
    samples = speak(SENTENCES)[0]
    samples = samples[: len(samples) // 512 * 512]
    assert len(samples) > 6 * 4 * RATE  # more steps than are worked ahead
    samples[::8000] = 0.9  # so that no step is turned up
    ours = np.concatenate([chunks.voice for chunks in detect_voice([samples])])
    assert np.allclose(ours[:-1], get_vad_model()(samples).ravel()[:-1], atol=1e-4)
