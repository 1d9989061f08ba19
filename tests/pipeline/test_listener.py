"""The real model, with a fault put into the first window that it hears."""

from dataclasses import replace

import numpy as np
import pytest
from faster_whisper.vad import get_vad_model

from app.audio.voice import CHUNK_SECONDS, detect_voice
from app.audio.windows import Window, WindowShape, cut_windows
from app.core.options import Options
from app.core.stage_times import StageTimes
from app.engines.scheduler import Scheduler, Ticket
from app.pipeline.listener import Listener
from tests.speech import RATE, SENTENCES, plain, speak


class Faulty:
    def __init__(self, engine, *faults):
        self._engine, self._faults = engine, list(faults)

    def __getattr__(self, name):
        return getattr(self._engine, name)

    def recognise(self, excerpts, alone):
        results = self._engine.recognise(excerpts, alone)
        return [self._faults.pop(0)(result) if self._faults else result for result in results]


def heard(engine, windows, **options):
    listener = Listener(
        Scheduler(engine), Ticket(), Options(language="en", **options), StageTimes()
    )
    return plain("".join(word.timed.text for words, _ in listener.hear(windows) for word in words))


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


def test_voice_activity_is_that_of_the_whole_model():
    samples = speak(SENTENCES)[0]
    samples = samples[: len(samples) // 512 * 512]
    assert len(samples) > 6 * 4 * RATE  # more steps than are worked ahead
    samples[::8000] = 0.9  # so that no step is turned up
    ours = np.concatenate([chunks.voice for chunks in detect_voice([samples])])
    assert np.allclose(ours[:-1], get_vad_model()(samples).ravel()[:-1], atol=1e-4)
