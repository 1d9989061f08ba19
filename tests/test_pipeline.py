from tests.invariants import check_invariants
from tests.speech import SENTENCES, plain


def test_transcribes_across_windows(transcribe, long_clip):
    transcript = transcribe(long_clip)
    check_invariants(transcript)
    assert plain(transcript.text) == plain(" ".join(SENTENCES))
    assert transcript.language == "en"


def test_aligns_a_text(transcribe, clip):
    text = " ".join(SENTENCES[:2]).replace("three", "3")
    words = check_invariants(transcribe(clip, text))
    assert [word.word for word in words] == text.split()
    assert all(word.start is not None for word in words)
