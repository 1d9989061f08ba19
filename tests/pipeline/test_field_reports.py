"""Kinds of speech and non-speech that lose or invent words in other transcription servers."""

import shutil
import subprocess

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from rapidfuzz.distance import Levenshtein

from app.audio.recording import read_samples
from app.calibration.scenes import mix, synthetic_music
from tests.invariants import check_invariants
from tests.speech import RATE, SENTENCES, plain, say, silence, speak, write


def errors(transcript, sentences):
    check_invariants(transcript)
    return Levenshtein.distance(plain(transcript.text), plain(" ".join(sentences)))


def noise(seconds, level=0.05):
    return np.random.default_rng(0).normal(0, level, int(seconds * RATE))


def music(seconds):
    samples = synthetic_music(seconds * RATE, np.random.default_rng(0))
    return 0.5 * samples / abs(samples).max()


def applause(seconds):
    claps = np.random.default_rng(1).random(seconds * RATE) < 40 / RATE
    return noise(seconds, 0.15) * np.convolve(claps, np.exp(-np.arange(400) / 80))[: len(claps)]


def espeak(folder, language, text):
    if not shutil.which("espeak-ng"):
        pytest.skip("espeak-ng is not installed")
    subprocess.run(
        ["espeak-ng", "-v", language, "-s", "140", "-w", folder / "e.wav", text], check=True
    )
    return read_samples(folder / "e.wav")


@pytest.fixture
def hear(transcribe, tmp_path):
    return lambda samples, **options: transcribe(
        write(tmp_path / "a.wav", samples, "pcm_f32le"), **options
    )


@pytest.mark.parametrize("alignment", ["calibrated", "standard"])
def test_words_sit_on_their_sound_after_long_silences(hear, alignment):
    samples, spans = speak(SENTENCES[:4], pause=4, lead=61)
    transcript = hear(samples, alignment=alignment)
    assert errors(transcript, SENTENCES[:4]) == 0
    found = [(segment.start, segment.end) for segment in transcript.segments]
    assert np.allclose(found, spans, atol=0.12 if alignment == "calibrated" else 0.35)


@pytest.mark.parametrize("seconds", [5, 40])
@pytest.mark.parametrize("sound", [silence, noise, music, applause])
def test_no_words_are_invented(hear, sound, seconds):
    transcript = hear(sound(seconds))
    assert (transcript.text, transcript.segments, transcript.language) == ("", [], None)
    assert transcript.duration == seconds


def test_no_closing_phrase_after_the_speech(hear):
    samples = speak(SENTENCES[:7])[0]
    samples = np.append(samples, silence(31 - len(samples) / RATE))
    assert errors(hear(samples + noise(31, 0.001)), SENTENCES[:7]) == 0


@pytest.mark.parametrize("vad", [True, False])
@pytest.mark.parametrize("count", [1, 160, 513, 30 * RATE + 160])
def test_awkward_lengths(hear, count, vad):
    transcript = hear(np.resize(speak(SENTENCES)[0][RATE:], count), vad=vad, temperature=[0])
    check_invariants(transcript)
    assert transcript.duration == round(count / RATE, 3)


def test_speech_with_no_pause_loses_and_doubles_nothing(transcribe_with_base, tmp_path):
    sentences = SENTENCES + SENTENCES[::-1][1:] + SENTENCES[3:]
    samples = mix(speak(sentences, pause=0)[0], noise(10), 20)
    transcript = transcribe_with_base(write(tmp_path / "a.wav", samples))
    assert errors(transcript, sentences) <= 3  # of 350 words
    assert len(plain(transcript.text)) == len(plain(" ".join(sentences)))


def test_what_is_really_said_again_and_again_is_kept(hear):
    assert errors(hear(speak(SENTENCES[3:4] * 8)[0]), SENTENCES[3:4] * 8) <= 1


def test_a_prompt_is_not_echoed(hear):
    assert hear(noise(6, 0.0005), prompt="Welcome to the quarterly call.").text == ""


def test_language_is_detected_on_speech_not_on_opening_music(hear):
    transcript = hear(np.append(music(35), speak(SENTENCES[:2])[0]))
    assert (transcript.language, errors(transcript, SENTENCES[:2])) == ("en", 0)
    assert transcript.segments[0].start == pytest.approx(35.3, abs=0.15)


@pytest.mark.parametrize("gain", [0.001, 30000])
def test_very_quiet_speech_and_unscaled_floats(hear, gain):
    assert errors(hear(gain * speak(SENTENCES[:2])[0]), SENTENCES[:2]) == 0


def test_a_quiet_speaker_after_a_loud_one(hear):
    loud, quiet = speak(SENTENCES[:2])[0], speak(SENTENCES[2:4])[0]
    assert (
        errors(hear(np.concatenate([loud, 0.02 * quiet, loud])), SENTENCES[:4] + SENTENCES[:2]) <= 1
    )


def test_one_short_word_is_speech(hear):
    assert plain(hear(speak(["Stop."])[0], language="en").text) == ["stop"]


def test_dense_scripts_are_whole(hear, tmp_path):
    samples = np.tile(espeak(tmp_path, "th", "วันนี้อากาศดีมาก เราจะไปตลาดด้วยกัน"), 2)
    transcript = hear(samples, language="th", temperature=[0], no_speech_threshold=1)
    assert check_invariants(transcript)
    assert "\ufffd" not in transcript.text


def test_each_channel_of_a_call_is_labelled(hear):
    left, right = speak(SENTENCES[0:4:2], pause=3)[0], speak(SENTENCES[1:4:2], pause=3, lead=2.5)[0]
    size = max(len(left), len(right))
    transcript = hear(
        [np.pad(side, (0, size - len(side))) for side in (left, right)], channels="separate"
    )
    assert errors(transcript, SENTENCES[:4]) == 0
    assert [{word.channel for word in s.words} for s in transcript.segments] == [{0}, {1}, {0}, {1}]


def test_languages_may_change_within_a_recording(hear, tmp_path):
    spanish = espeak(
        tmp_path, "es", "Buenos días, hoy vamos a hablar de la historia de nuestra ciudad."
    )
    samples = np.concatenate(
        [say(SENTENCES[0]), silence(1.5), spanish, silence(1.5), say(SENTENCES[1])]
    )
    transcript = hear(samples, language="multi", languages=["en", "es"])
    languages = [segment.language for segment in transcript.segments]
    assert (languages[0], set(languages[1:-1]), languages[-1]) == ("en", {"es"}, "en")


def test_damage_is_named_and_the_rest_keeps_its_times(transcribe, tmp_path):
    samples, spans = speak(SENTENCES[:4])
    data = bytearray(write(path := tmp_path / "a.mp3", samples, "libmp3lame", 44100).read_bytes())
    data[len(data) // 3 : len(data) * 2 // 5] = bytes(len(data) * 2 // 5 - len(data) // 3)
    path.write_bytes(data)
    transcript = transcribe(path)
    [lost] = transcript.damaged
    assert (lost.start, lost.end) == pytest.approx(
        transcript.duration * np.array([1 / 3, 0.4]), abs=0.15
    )
    assert transcript.segments[-1].text == SENTENCES[3]
    assert transcript.segments[-1].start == pytest.approx(spans[3][0], abs=0.1)


PIECES = st.one_of(
    st.sampled_from(SENTENCES[:6]).map(say),
    st.tuples(st.sampled_from(SENTENCES[:6]), st.integers(1, 3 * RATE)).map(
        lambda p: say(p[0])[: p[1]]
    ),
    st.floats(0.001, 6).map(silence),
    st.floats(0.001, 4).map(noise),
)


@settings(max_examples=20, deadline=None, derandomize=True, database=None)
@given(
    pieces=st.lists(PIECES, min_size=1, max_size=14),
    alignment=st.sampled_from(["calibrated", "standard"]),
    vad=st.booleans(),
    text=st.none() | st.lists(st.sampled_from(SENTENCES[:8]), min_size=1, max_size=5).map(" ".join),
)
def test_invariants_hold_for_any_collage(
    transcribe, tmp_path_factory, pieces, alignment, vad, text
):
    path = write(tmp_path_factory.mktemp("collage") / "a.wav", np.concatenate(pieces))
    transcript = transcribe(
        path, text, alignment=alignment, vad=vad, token_times=True, temperature=[0]
    )
    for word in check_invariants(transcript):
        if word.start is not None:
            edges = [time for token in word.tokens for time in (token.start, token.end)]
            assert edges == sorted(edges)
            assert (edges[0], edges[-1]) == (word.start, word.end)
            assert "".join(token.token for token in word.tokens).strip() == word.word
