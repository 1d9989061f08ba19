import numpy as np
import pytest

from app.core.errors import InvalidOption
from app.core.task import Task
from app.engines.scheduler import Scheduler, Ticket
from app.formats import FormatOptions, render
from app.pipeline.align.aligner import Aligner
from app.pipeline.file import Pipeline
from tests.formats.helpers import texts
from tests.invariants import check_invariants
from tests.pipeline.test_field_reports import espeak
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


def unspoken(transcript):
    return " ".join(word.word for word in check_invariants(transcript) if word.start is None)


def test_labels_and_sounds_cost_their_neighbours_nothing(transcribe, tmp_path):
    path = write(tmp_path / "a.wav", speak(SENTENCES[2:6], pause=0.2)[0])
    before = ["Speaker 1: ", "- MARY (softly): ", "[door slams] ♪ ", ">> "]
    text = "\n".join(map("".join, zip(before, SENTENCES[2:6], strict=True)))
    labelled, clean = transcribe(path, text), transcribe(path, " ".join(SENTENCES[2:6]))
    assert unspoken(labelled).split() == "".join(before).split()
    assert [word for word in check_invariants(labelled) if not word.aside] == check_invariants(
        clean
    )
    assert labelled.match.text == 1


def test_a_heading_or_a_bracket_that_is_read_out_is_speech(transcribe, tmp_path):
    path = write(tmp_path / "a.wav", speak(["The morning train.", *SENTENCES[2:4]])[0])
    text = f"THE MORNING TRAIN\n\n{SENTENCES[2]} ({SENTENCES[3]})"
    assert unspoken(transcribe(path, text)) == ""


def test_a_book(transcribe, tmp_path):
    path = write(tmp_path / "a.wav", speak(SENTENCES[2:5])[0])
    text = """CHAPTER IV

Please remem-
ber to close the window before you leave the house.[1] The children played² in the

17

garden until it was dark

[Illustration: A garden]

She opened the letter and read it slowly by the fire.3

[1] See the earlier edition, in which this is a door."""
    result = transcribe(path, text)
    shown = " ".join(texts(result)).split()
    assert shown == " ".join(SENTENCES[2:5]).replace("dark.", "dark").split()
    assert result.segments[0].text == "CHAPTER IV"
    assert result.segments[1].text.endswith("house.[1]")


def test_a_passage_that_the_model_missed_is_forced(engine, settings, tmp_path, monkeypatch):
    samples, spans = speak(SENTENCES[2:5])
    note, (start, end) = Aligner.note, spans[1]

    def deaf(aligner, window, words):
        note(aligner, window, [it for it in words if not start < it.timed.middle < end])

    monkeypatch.setattr(Aligner, "note", deaf)
    path, scheduler = write(tmp_path / "a.wav", samples), Scheduler(engine)
    for middle, edges in (SENTENCES[3], spans[1]), (SENTENCES[8], (None, None)):
        task = Task(path, text=f"{SENTENCES[2]} {middle} {SENTENCES[4]}")
        *_, done = Pipeline(task, scheduler, Ticket(), settings).run()
        segment = done.transcript.segments[1]
        assert (segment.start, segment.end) == pytest.approx(edges, abs=0.15)


def test_the_same_words_in_another_script(transcribe_with_base, tmp_path):
    samples = espeak(tmp_path, "ru", "Сегодня очень хорошая погода, и мы пойдём гулять в парк.")
    text = "Segodnya ochen khoroshaya pogoda, i my poydyom gulyat v park."
    assert (
        unspoken(transcribe_with_base(write(tmp_path / "a.wav", samples), text, language="ru"))
        == ""
    )


def test_another_recordings_text_gives_no_subtitles(transcribe, clip):
    result = transcribe(clip, " ".join(SENTENCES[7:10]))
    assert result.match.text < 0.2 and result.match.speech < 0.2
    assert '"match"' in render(result, "json", FormatOptions())
    with pytest.raises(InvalidOption, match="not seem to be this recording's"):
        render(result, "srt", FormatOptions())
