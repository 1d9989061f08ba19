import pytest

from app.core.transcript import Decoding
from app.pipeline.heard import HeardWord
from app.pipeline.sentences import Sentences
from app.text.pieces import Piece
from app.timing.timed_word import TimedWord


@pytest.mark.parametrize(
    ("windows", "pause", "expected"),
    [
        (["we work in", "Our presence."], 0.2, "We work in our presence."),
        (["We work in", "Paris and I", "I said."], 0.2, "We work in Paris and I I said."),
        (["We saw it", "Then we left."], 2, "We saw it Then we left."),
        (["We work in.", "our town."], 0.1, "We work in our town."),
        (["We work.", "our town does."], 0.8, "We work. Our town does."),
        (["At 2 p.m. or so... it ends. yes. iPhone"], 0, "At 2 p.m. or so... it ends. Yes. iPhone"),
    ],
)
def test_capitals_follow_sentences_and_not_windows(windows, pause, expected):
    words, now = [], 0
    for window in windows:
        decoding, now = Decoding(), now + pause
        for text in (f" {it}" for it in window.split()):
            words.append(
                HeardWord(TimedWord(text, now, now := now + 0.3, (Piece(text),)), "en", decoding)
            )
    sentences = Sentences(mends_capitals=True)
    written = [word for run in (*sentences.add(words), *sentences.flush()) for word in run]
    assert "".join(word.timed.text for word in written).strip() == expected
