"""Speech between two pauses. It is heard again and again as it grows, and its words settle.

Each pass is forced to begin with the words that are settled, and takes the last pass's others as a
draft. Word times say how long ago a word ended, and so when it is safe to settle.
"""

from dataclasses import replace
from itertools import accumulate, pairwise

from app.audio.voice import CHUNK_SECONDS, MAYBE_SPEECH, SURELY_SPEECH, Chunks, chunks_in
from app.audio.windows import Window
from app.core.transcript import Decoding
from app.engines.base import Recognition
from app.pipeline.heard import HeardWord, following
from app.pipeline.repair.coverage import under
from app.pipeline.repair.hearing import on_file_clock
from app.text.punctuation import bare, ends_clause
from app.text.sounds import comparable

_MARGIN_SECONDS = 0.4  # since a word's end, before it may settle
_SURE_PROBABILITY = 0.6
_OVERDUE_SECONDS = 2.0  # after which it settles, sure or not
_LONGEST_SECONDS = 10.0  # beyond which the audio of settled words is dropped
_KEPT_SECONDS = 4.0
_VOICE_REACH_SECONDS = 0.1


def _text(words: list[HeardWord]) -> str:
    return "".join(word.timed.text for word in words)


class Utterance:
    def __init__(self, chunks: Chunks, earlier: list[HeardWord]) -> None:
        self.chunks = chunks
        self.earlier = earlier
        """Settled words whose audio is gone."""
        self.settled: list[HeardWord] = []
        self.pending: list[HeardWord] = []
        self.heard_until = self.window.start
        self.has_language = False
        """Whether the last pass was sure enough of its language for words to settle."""
        self._decoding = Decoding()  # one for all its words, which tells them from another's

    @property
    def window(self) -> Window:
        return Window(self.chunks)

    @property
    def prefix(self) -> str:
        return _text(self.settled)

    @property
    def draft(self) -> str:
        return _text(self.pending)

    @property
    def _settled_until(self) -> float:
        return max((word.timed.end for word in self.earlier[-1:] + self.settled[-1:]), default=0)

    def unexplained_seconds(self) -> float:
        """Of the speech that the last pass heard after its last word."""
        end = self.pending[-1].timed.end if self.pending else self._settled_until
        times = self.window.chunk_times
        is_after = (times > end + 2 * _VOICE_REACH_SECONDS) & (times < self.heard_until)
        return float((self.chunks.voice[is_after] > SURELY_SPEECH).sum()) * CHUNK_SECONDS

    def _new_words(self, result: Recognition) -> list[HeardWord]:
        window, timed = self.window, result.words
        if result.outcome:  # or else the engine takes no prefix, and times alone tell what is new
            starts = accumulate((len(word.text.strip()) for word in timed), initial=0)
            forced = sum(len(word.timed.text.strip()) for word in self.settled)
            timed = [word for word, start in zip(timed, starts, strict=False) if start >= forced]
        # It marks every pause that cuts a sentence short, and then takes after its own marks.
        timed = [
            it.respelled(it.text.removesuffix("...") if bare(it.text) else it.text) for it in timed
        ]
        words = [
            HeardWord(it, result.language, self._decoding) for it in on_file_clock(window, timed)
        ]
        # What the model makes of the silence or the music at the end has no voice under it.
        reach = _VOICE_REACH_SECONDS
        while (
            words
            and not (
                self.chunks.voice[under(window, words[-1:], reach, reach)] > MAYBE_SPEECH
            ).any()
        ):
            words.pop()
        return (
            _after(self._settled_until, words)
            if result.outcome
            else following(self._settled_until, words)
        )

    def take(self, result: Recognition, may_settle: bool) -> list[HeardWord]:
        """Takes a pass over all of the audio so far, and returns the words that it settles."""
        words, now = self._new_words(result), self.window.end
        before, count = [comparable(word.timed.text) for word in self.pending], 0
        # Never the last word: its ending and its mark may change.
        for word in words[:-1] if may_settle else ():
            age, is_agreed = (
                now - word.timed.end,
                before[count : count + 1] == [comparable(word.timed.text)],
            )
            is_sure = is_agreed and word.timed.probability >= _SURE_PROBABILITY
            if age < _MARGIN_SECONDS or not (is_sure or age >= _OVERDUE_SECONDS):
                break
            count += 1
        self.pending, self.heard_until = words, now
        return self.settle(count)

    def settle(self, count: int | None = None) -> list[HeardWord]:
        words = self.pending[:count]
        self.settled, self.pending = self.settled + words, self.pending[len(words) :]
        return words

    def _drop(self, count: int, until: float) -> None:
        self.earlier, self.settled = self.earlier + self.settled[:count], self.settled[count:]
        self.chunks = self.chunks[
            min(self.window.chunk_times.searchsorted(until), len(self.chunks) - 1) :
        ]

    def start_afresh(self) -> None:
        """From the last settled word, with none of the text, which can lead the model to stop."""
        self._drop(len(self.settled), self._settled_until)

    def make_room(self) -> list[HeardWord]:
        """For a full utterance: keeps only its end, and settles the words before that."""
        until = self.window.end - _KEPT_SECONDS
        words = self.settle(sum(word.timed.end <= until for word in self.pending))
        self._drop(
            len(self.settled), min(until, self.pending[0].timed.start) if self.pending else until
        )
        self.chunks = self.chunks[-chunks_in(2 * _KEPT_SECONDS) :]
        return words

    def trim(self) -> None:
        """Cuts between settled words: late, and at a wide gap or a clause's end."""
        window = self.window
        if window.seconds <= _LONGEST_SECONDS:
            return
        cuts = []
        for count, (word, after) in enumerate(pairwise(self.settled + self.pending[:1]), 1):
            gap, at = after.timed.start - word.timed.end, (word.timed.end + after.timed.start) / 2
            merit = min(gap, 0.5) + 0.3 * ends_clause(word.timed.text)
            cuts.append((merit - 0.1 * abs(window.end - at - _KEPT_SECONDS), count, at))
        if cuts:
            self._drop(*max(cuts)[1:])


def _after(end: float, words: list[HeardWord]) -> list[HeardWord]:
    """They follow the settled words in the text, so they are moved rather than dropped."""
    moved = []
    for word in words:
        start = max(word.timed.start, end)
        end = max(word.timed.end, start + CHUNK_SECONDS / 4)
        moved.append(replace(word, timed=word.timed.shifted(0, start, end)))
    return moved
