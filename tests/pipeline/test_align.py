import numpy as np
import pytest

from app.core.errors import InvalidOption
from tests.invariants import check_invariants
from tests.speech import SENTENCES, silence, speak, write


def test_words_are_spelled_as_given(transcribe, tmp_path):
    samples, [span] = speak(
        ["In nineteen eighty four, Doctor Smith paid twenty five dollars for the café."]
    )
    text = 'IN 1984,\r\n\r\nDr. Smyth paid $25 for the "café"!'
    words = check_invariants(transcribe(write(tmp_path / "a.wav", samples), text))
    assert [word.word for word in words] == text.split()
    assert (words[0].start, words[-1].end) == pytest.approx(span, abs=0.1)
    assert all(word.end - word.start > 0.6 for word in words if word.word in ("1984,", "$25"))


def test_passages_may_be_missing_on_either_side(transcribe, tmp_path):
    spoken, written = [0, 1, 2, 3, 4, 5, 6, 7, 9, 10], [3, 4, 6, 7, 8, 9, 10, 11]
    samples, spans = speak([SENTENCES[n] for n in spoken], lead=40)
    text = " ".join(SENTENCES[n] for n in written).replace("letter", "lettre")
    transcript = transcribe(write(tmp_path / "a.wav", samples), text)
    check_invariants(transcript)
    assert transcript.text == text
    for number, segment in zip(written, transcript.segments, strict=True):
        assert {word.start is not None for word in segment.words} == {number in spoken}
        if number in spoken:
            assert (segment.start, segment.end) == pytest.approx(
                spans[spoken.index(number)], abs=0.12
            )


def test_one_unspoken_word_has_no_times(transcribe, clip):
    text = " ".join(SENTENCES[:2]).replace("small bottle", "small purple bottle")
    words = check_invariants(transcribe(clip, text))
    assert [word.word for word in words if word.start is None] == ["purple"]


def test_times_agree_with_the_transcripts(transcribe, long_clip):
    heard = check_invariants(transcribe(long_clip))
    text = " ".join(word.word for word in heard).lower()
    aligned = check_invariants(transcribe(long_clip, text, token_times=True))
    differences = [(a.start - b.start, a.end - b.end) for a, b in zip(aligned, heard, strict=True)]
    assert (np.abs(differences) < 0.05).mean() > 0.95


def test_silence_says_none_of_the_words(transcribe, tmp_path):
    words = check_invariants(transcribe(write(tmp_path / "a.wav", silence(3)), "Anyone there?"))
    assert [(word.word, word.start) for word in words] == [("Anyone", None), ("there?", None)]


@pytest.mark.parametrize(
    ("text", "options"),
    [(" \n", {}), ("Hi", {"task": "translate"}), ("Hi", {"channels": "separate"})],
)
def test_what_cannot_be_aligned_is_refused(transcribe, clip, text, options):
    with pytest.raises(InvalidOption):
        transcribe(clip, text, **options)
