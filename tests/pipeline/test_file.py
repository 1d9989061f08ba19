import numpy as np
import pytest

from tests.invariants import check_invariants
from tests.speech import SENTENCES, plain, speak, write


def test_transcribes_across_windows(transcribe, long_clip):
    transcript = transcribe(long_clip)
    check_invariants(transcript)
    assert plain(transcript.text) == plain(" ".join(SENTENCES))
    assert transcript.language == "en"


def test_a_segment_is_a_sentence(transcribe, long_clip):
    segments = transcribe(long_clip).segments
    assert [plain(segment.text) for segment in segments] == [plain(s) for s in SENTENCES]


@pytest.mark.parametrize(
    "options",
    [{"alignment": "standard"}, {"token_times": True}, {"condition_on_previous_text": True}],
)
def test_options_that_leave_the_words_alone(transcribe, long_clip, options):
    transcript = transcribe(long_clip, **options)
    check_invariants(transcript)
    assert transcript.alignment == options.get("alignment", "calibrated")
    assert plain(transcript.text) == plain(" ".join(SENTENCES))


def test_word_edges_match_those_of_words_spoken_apart(transcribe, tmp_path):
    words = ["Monday,", "Tuesday,", "Wednesday,", "morning,", "evening,", "window,", "garden."]
    samples, spans = speak(words, pause=0.25)
    found = check_invariants(transcribe(write(tmp_path / "a.wav", samples), " ".join(words)))
    errors = np.abs(np.array([(word.start, word.end) for word in found]) - spans)
    assert errors.mean() < 0.04
