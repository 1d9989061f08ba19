"""Trained weights. wav2vec2 goes through the same CTC and word code as GigaAM."""

import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from huggingface_hub import hf_hub_download
from piper_tts import PiperVoice
from rapidfuzz.distance import Levenshtein

from app.core.languages import likeliest_languages
from app.core.live import AudioFormat, LiveTask, Words
from app.engines.onnx.catalogue import VARIANTS
from app.engines.onnx.language import LanguageGuesser
from app.engines.scheduler import Scheduler, Ticket
from app.pipeline.live.session import Session
from benchmarks.onnx_models.harness import load, transcribe
from tests.api.sockets import in_pieces, pcm
from tests.invariants import check_invariants
from tests.speech import RATE, SENTENCES, plain, resample, silence, speak, write

RUSSIAN = ["Сегодня очень хорошая погода.", "Мой брат купил три яблока и бутылку воды."]


@pytest.fixture(scope="module")
def wav2vec2(tmp_path_factory):
    return load("wav2vec2", tmp_path_factory.mktemp("wav2vec2"))


def check_sentences(transcript, sentences, spans, tolerance):
    words, said = check_invariants(transcript), plain(" ".join(sentences))
    assert Levenshtein.normalized_distance(" ".join(plain(transcript.text)), " ".join(said)) < 0.1
    for start, end in spans:
        assert min(abs(word.start - start) for word in words) < tolerance
        assert min(abs(word.end - end) for word in words) < tolerance


def test_sentences_start_and_end_with_their_sound(wav2vec2, long_clip):
    check_sentences(transcribe(wav2vec2, long_clip), SENTENCES, speak(SENTENCES)[1], 0.08)


def test_align_times_words_that_the_model_cannot_spell(wav2vec2, clip):
    said = " ".join(SENTENCES[:2])
    heard = check_invariants(transcribe(wav2vec2, clip, said))
    text = said.replace("three", "3").replace("weather", "погода")
    aligned = check_invariants(transcribe(wav2vec2, clip, text, token_times=True))
    assert [word.word for word in aligned] == text.split()
    times = [[(word.start, word.end) for word in words] for words in (aligned, heard)]
    assert np.array(times[0]) == pytest.approx(np.array(times[1]), abs=0.06)


@pytest.mark.parametrize("extra", ["always", "17"])
def test_align_gives_no_time_to_a_word_that_was_not_said(wav2vec2, clip, extra):
    text = " ".join(SENTENCES[:2]).replace("apples", f"{extra} apples")
    words = check_invariants(transcribe(wav2vec2, clip, text))
    assert [word.word for word in words if word.start is None] == [extra]


def test_a_multilingual_models_language_is_told_from_its_text():
    guesser = LanguageGuesser(VARIANTS["parakeet-tdt-0.6b-v3"].languages)
    english, russian = map(guesser.odds, (SENTENCES[0], RUSSIAN[0]))
    assert likeliest_languages(english, ())[0][0] == "en"
    assert likeliest_languages(russian, ())[0][0] == "ru"
    assert likeliest_languages(russian, ("de", "uk"))[0] == ("uk", pytest.approx(1, abs=0.05))


def fetch_or_skip(repository, file):
    try:
        return hf_hub_download(repository, file)
    except Exception as error:
        pytest.skip(f"{repository} ({file}) cannot be downloaded: {type(error).__name__}")


@pytest.mark.parametrize("name", VARIANTS)
def test_published_weights(name, tmp_path):
    """Downloads the model, if it can be reached."""
    fetch_or_skip(VARIANTS[name].repository, "config.json")
    path = "ru/ru_RU/denis/medium/ru_RU-denis-medium.onnx"
    files = (fetch_or_skip("rhasspy/piper-voices", path + end) for end in ("", ".json"))
    voice, parts, spans = PiperVoice.load(*files), [silence(0.5)], []
    for sentence in RUSSIAN:
        (chunk,) = voice.synthesize(sentence)
        samples = 0.6 * resample(chunk.audio_float_array, chunk.sample_rate, RATE)
        spans.append((sum(map(len, parts)) + np.flatnonzero(abs(samples) > 0.02)[[0, -1]]) / RATE)
        parts += [samples, silence(0.8)]
    audio = write(tmp_path / "russian.wav", np.concatenate(parts))
    model = load(name, None, compute_type="int8")
    for text in None, " ".join(RUSSIAN):
        check_sentences(transcribe(model, audio, text), RUSSIAN, spans, 0.2)


def test_live_audio(wav2vec2):
    events, scheduler = [], Scheduler(wav2vec2.engine)
    session = Session(LiveTask(audio=AudioFormat(encoding="s16le")), scheduler, Ticket())
    samples = speak(SENTENCES[:2], pause=0.9)[0]
    with ThreadPoolExecutor(1) as thread:
        running = thread.submit(session.run, events.append)
        for piece in [*in_pieces(pcm(samples), 16_000), "end"]:
            session.intake.put(piece)
            time.sleep(0.25)
        running.result()
    finals = [event for event in events if isinstance(event, Words) and event.type == "final"]
    heard, said = "".join(it.text for it in finals), " ".join(SENTENCES[:2])
    assert Levenshtein.normalized_distance(" ".join(plain(heard)), " ".join(plain(said))) < 0.1
    assert [it.ends for it in finals].count("turn") == 2
