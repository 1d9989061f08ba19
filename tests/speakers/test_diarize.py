"""Synthesised voices through the real models."""

import numpy as np
import pytest

from app.core.errors import InvalidOption, SetupError
from app.core.options import Options
from app.speakers.clustering import cluster
from app.speakers.embedding import unit
from app.speakers.models import load_speaker_models
from app.speakers.survey import Survey
from tests.invariants import check_invariants
from tests.speech import RATE, SENTENCES, plain, say, silence, speak, write


def speakers_of(transcript, spans):
    """Of each sentence's words."""
    words = [word for word in check_invariants(transcript) if word.start is not None]
    return [
        "".join({w.speaker for w in words if start - 0.1 < (w.start + w.end) / 2 < end + 0.1})
        for start, end in spans
    ]


@pytest.fixture(scope="module")
def meeting(tmp_path_factory):
    samples, spans = speak(SENTENCES[:9], pause=0.25, voices=(0, 1, 0, 2, 1, 1, 2, 0, 2))
    return write(tmp_path_factory.mktemp("speech") / "meeting.wav", samples), spans


def test_three_voices_and_their_turns(transcribe, meeting):
    path, spans = meeting
    transcript = transcribe(path, diarize=True)
    assert speakers_of(transcript, spans) == list("ABACBBCAC")
    assert transcript.text == transcribe(path).text
    for word in check_invariants(transcript):
        middle = (word.start + word.end) / 2
        assert [t.speaker for t in transcript.turns if t.start <= middle <= t.end] == [word.speaker]


@pytest.mark.parametrize("counts", [{"speakers": 2}, {"max_speakers": 2}, {"speakers": 1}])
def test_a_given_count_is_kept(transcribe, meeting, counts):
    transcript = transcribe(meeting[0], diarize=True, **counts)
    assert len({turn.speaker for turn in transcript.turns}) == max(counts.values())


def test_one_reader_is_one_speaker_unless_told_otherwise(transcribe, long_clip):
    assert {it.speaker for it in transcribe(long_clip, diarize=True).segments} == {"A"}
    assert {it.speaker for it in transcribe(long_clip, diarize=True, min_speakers=2).turns} > {"A"}


def test_a_sentence_is_cut_where_the_speaker_changes_and_a_text_is_labelled(transcribe, tmp_path):
    texts = [
        SENTENCES[0],
        "She opened the letter that had come in the morning and",
        "read it slowly by the fire in the kitchen.",
        SENTENCES[2],
    ]
    samples, spans = speak(texts, pause=0.1, voices=(1, 0, 1, 0))
    transcript = transcribe(write(tmp_path / "a.wav", samples), " ".join(texts), diarize=True)
    assert [segment.text for segment in transcript.segments] == texts
    assert speakers_of(transcript, spans) == list("ABAB")


def test_overlap_is_in_the_turns(transcribe, tmp_path):
    first, second = (speak(SENTENCES[n : n + 2], 0.1, 0, [n // 2])[0] for n in (0, 2))
    both = np.pad(first, (0, len(second) - 2 * RATE)) + np.pad(second, (len(first) - 2 * RATE, 0))
    turns = transcribe(write(tmp_path / "a.wav", both / 2), diarize=True).turns
    assert {it.speaker for it in turns if it.start < len(first) / RATE - 1 < it.end} == {"A", "B"}


def test_separate_channels_are_labelled_together(transcribe, tmp_path):
    left, right = (
        speak(SENTENCES[:4], voices=(0, 0, 1, 1))[0],
        speak(SENTENCES[4:6], lead=2, voices=[2])[0],
    )
    path = write(tmp_path / "a.wav", [left, np.pad(right, (0, len(left) - len(right)))])
    transcript = transcribe(path, diarize=True, channels="separate")
    check_invariants(transcript)
    assert {(it.channel, it.speaker) for it in transcript.turns} == {(0, "A"), (1, "B"), (0, "C")}


@pytest.mark.parametrize("text", ["", "Hello."])
def test_silence_and_a_single_word(transcribe, tmp_path, text):
    samples = np.concatenate([silence(0.3), say(text) if text else silence(1), silence(0.3)])
    transcript = transcribe(write(tmp_path / "a.wav", samples), diarize=True)
    assert plain(transcript.text) == plain(text)
    assert [turn.speaker for turn in transcript.turns] == ["A"] * bool(text)


@pytest.mark.parametrize(
    "counts",
    [
        {"speakers": 2, "diarize": False},
        {"speakers": 0},
        {"min_speakers": 3, "max_speakers": 2},
        {"speakers": 2, "min_speakers": 3},
        {"speakers": 3, "max_speakers": 2},
    ],
)
def test_bad_counts_are_named(counts):
    with pytest.raises(InvalidOption) as error:
        Options.parse({"diarize": True} | counts)
    assert error.value.param == next(iter(counts))


def test_a_survey_holds_little_audio_however_it_arrives(settings):
    samples = speak(SENTENCES, voices=(0, 1))[0]
    surveys = [Survey(load_speaker_models(settings.speaker_model)) for _ in range(2)]
    list(surveys[0].through([samples]))
    for _ in surveys[1].through(np.array_split(samples, 100)):
        assert len(surveys[1]._held) < 31 * RATE < len(samples)
    assert surveys[0].pieces == surveys[1].pieces


def test_voices_keep_one_label_over_hours():
    random = np.random.default_rng(0)
    voices, order = unit(random.normal(size=(5, 192))), random.integers(0, 5, 4000)
    vectors = unit(voices[order] + 0.9 * unit(random.normal(size=(len(order), 192))))
    centres = cluster(vectors, np.full(len(order), 3.0), 1, 100)
    assert len(centres) == len(set(zip(order, (vectors @ centres.T).argmax(1), strict=True))) == 5


def test_a_missing_model_names_the_cure(tmp_path):
    with pytest.raises(SetupError, match="--speaker-model"):
        load_speaker_models(str(tmp_path))
