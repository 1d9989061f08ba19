"""Hears one window, and again in parts for as long as the result does not fit its audio."""

from dataclasses import dataclass, replace
from itertools import groupby

import numpy as np

from app.audio.hesitation import has_hesitation
from app.audio.voice import CHUNK_SECONDS
from app.audio.windows import Window
from app.core.arrays import Bools
from app.core.options import Options
from app.core.stage_times import StageTimes
from app.engines.base import Excerpt
from app.pipeline.exchanges import Exchanges, together
from app.pipeline.heard import Detection, Heard, HeardWord, following
from app.pipeline.language import Expectation
from app.pipeline.repair import belief, coverage, strays
from app.pipeline.repair.effort import Effort, loops
from app.timing.timed_word import TimedWord

_DEEPEST = 4  # hearings within hearings
_SHORTEST_TO_HALVE = 3.0
_SAME_AGAIN_SHARE = 0.85  # of a window's speech. A stretch this large would be heard the same way.
_BY_ITSELF_CHUNKS = 45  # shorter stretches share one hearing
_MARGIN_CHUNKS = 9
_PHRASE_SECONDS = 1.2  # at least


@dataclass(frozen=True)
class Hearing:
    options: Options
    expected: Expectation
    times: StageTimes
    previous_text: str = ""
    depth: int = 0
    is_second: bool = False
    """Of speech that an earlier hearing left without words."""

    def hear(self, window: Window) -> Exchanges[Heard]:
        can_halve = self.depth < _DEEPEST and window.seconds > _SHORTEST_TO_HALVE
        phrases = self.expected.phrases(window)
        [result] = yield [self._excerpt(window, phrases, can_halve)]
        detection = self.expected.detection(window, phrases, result)
        passages = self.expected.passages(window, phrases, result) if self.depth < _DEEPEST else []
        if passages and (mixed := (yield from self._by_language(passages, detection))):
            return mixed

        # A translation's words are not those that were said, so they can be placed any way.
        is_crowded = self.options.task == "transcribe" and coverage.is_crowded(result.words)
        is_loop = is_crowded or loops(result.outcome, self.options)
        if is_loop and can_halve and (not window.tentative or belief.may_be_chorus(result)):
            # Whether a phrase is repeated, and how often, shows once no part holds it many times.
            return (yield from self._in_parts(window.halves(), detection))

        timed = on_file_clock(window, result.words)
        heard = Heard(
            [HeardWord(it, detection.language, result.decoding) for it in timed], [detection]
        )
        is_guess = self.options.vad and belief.is_guess(window, result)
        if not timed or is_guess or (self.is_second and not belief.is_credible_find(result)):
            heard = Heard()
        if window.tentative:
            heard = Heard() if is_loop else belief.as_song(heard, result)
        elif self.depth < _DEEPEST and (heard.words or can_halve or not self.is_second):
            expected = self.expected.within(detection) if heard.words else self.expected
            heard = yield from replace(self, expected=expected)._mended(window, heard)
        return replace(heard, words=[it for it in heard.words if it.timed.middle < window.seam])

    def _excerpt(self, window: Window, phrases: list[range], can_halve: bool) -> Excerpt:
        options, expected, samples = self.options, self.expected, window.samples
        may_be_english = options.task == "transcribe" and expected.allows("en")
        seeks_fillers = may_be_english and (options.verbatim or has_hesitation(window.chunks))
        speech = [window.speech_seconds(phrase) for phrase in phrases]
        plan = Effort(
            options,
            lambda encoded: expected.candidates(encoded, window.speech_seconds(), speech),
            window.tentative,
            can_halve,
            seeks_fillers and not window.tentative,
            self.is_second,
        )
        spans = tuple((run.start * CHUNK_SECONDS, run.stop * CHUNK_SECONDS) for run in phrases)
        needs_detection = window.tentative or expected.needs_detection
        return Excerpt(
            samples,
            options,
            expected.language,
            self.previous_text,
            plan=plan,
            wants_language_odds=needs_detection,
            phrases=spans,
            times=self.times,
        )

    def _by_language(
        self, passages: list[tuple[Window, bool]], written: Detection
    ) -> Exchanges[Heard | None]:
        """None if the passages that seem foreign prove not to be."""
        alone = replace(self, expected=self.expected.within(written), depth=self.depth + 1)
        foreign = [passage for passage, is_foreign in passages if is_foreign]
        heard = yield from together(map(alone.hear, foreign))
        if all(word.language == written.language for part in heard for word in part.words):
            return None
        rest = [passage for passage, is_foreign in passages if not is_foreign]
        heard += yield from together(map(alone.hear, rest))
        return _joined(sorted((part for part in heard if part.words), key=_start_of))

    def _in_parts(self, windows: list[Window], whole: Detection) -> Exchanges[Heard]:
        inner = replace(self, expected=self.expected.for_parts_of(whole), depth=self.depth + 1)
        parts = yield from together(map(inner.hear, windows))
        is_unsure = all(part.is_unsure or not part.words for part in parts)
        return replace(_joined(parts), is_unsure=is_unsure and windows[0].tentative)

    def _mended(self, window: Window, heard: Heard) -> Exchanges[Heard]:
        """Speech with no words on it is heard by itself, at its own level and with no prompt."""
        doubted, stretches = coverage.faults(window, heard.words, self._shortest_stretch)
        if not stretches:
            return heard
        firm = [word for word in heard.words if word not in doubted]
        unprompted = replace(
            self,
            options=self.options.model_copy(update={"prompt": "", "keywords": ()}),
            previous_text="",
            depth=self.depth + 1,
            is_second=True,
        )
        is_free = ~coverage.under(window, firm)
        groups = _groups(stretches, is_free)
        windows = [window.only(group, is_free, _MARGIN_CHUNKS) for group in groups]
        is_same_again = windows[0].speech_seconds() >= _SAME_AGAIN_SHARE * window.speech_seconds()
        is_same_again &= (self.options, self.previous_text) == (unprompted.options, "")
        if self.is_second:  # a model may write a phrase once, however often it is said
            windows = [part for whole in windows for part in _by_phrase(whole)]
        elif is_same_again and window.seconds > _SHORTEST_TO_HALVE:
            windows[:1] = windows[0].halves()
        if is_same_again and len(windows) == 1:
            return heard

        parts = yield from together(map(unprompted.hear, windows))
        found = [word for part in parts for word in part.words]
        words = yield from strays.merged(window, firm, doubted, found, self._retime)
        return Heard(words, heard.detections + [it for part in parts for it in part.detections])

    @property
    def _shortest_stretch(self) -> int:
        """In chunks. Scraps that are left out twice are seldom words."""
        return coverage.shortest_stretch(self.options) or _BY_ITSELF_CHUNKS * self.is_second

    def _retime(self, window: Window, words: list[HeardWord]) -> Exchanges[list[TimedWord]]:
        texts, language = tuple(word.timed.text for word in words), words[0].language
        excerpt = Excerpt(window.samples, self.options, language, words=texts, times=self.times)
        [result] = yield [excerpt]
        return on_file_clock(window, result.words)


def _groups(stretches: list[range], is_free: Bools) -> list[list[range]]:
    """Those that share a hearing: long ones with no word between them, and all the short ones."""
    long = [stretch for stretch in stretches if len(stretch) >= _BY_ITSELF_CHUNKS]
    short = [stretch for stretch in stretches if len(stretch) < _BY_ITSELF_CHUNKS]
    taken_before = np.cumsum(~is_free)
    runs = [list(run) for _, run in groupby(long, lambda stretch: int(taken_before[stretch.start]))]
    return [group for group in (*runs, short) if group]


def _by_phrase(window: Window) -> list[Window]:
    return window.cut_at([phrase.start for phrase in window.phrases(_PHRASE_SECONDS)[1:]])


def _joined(parts: list[Heard]) -> Heard:
    words: list[HeardWord] = []
    for part in parts:
        words += following(words[-1].timed.end if words else 0, part.words)
    return Heard(words, [detection for part in parts for detection in part.detections])


def _start_of(heard: Heard) -> float:
    return heard.words[0].timed.start


def on_file_clock(window: Window, words: list[TimedWord]) -> list[TimedWord]:
    spans, shifts = window.to_file_clock(np.array([(w.start, w.end) for w in words]).reshape(-1, 2))
    return [
        word.shifted(shift, start, end)
        for word, (start, end), shift in zip(words, spans.tolist(), shifts.tolist(), strict=True)
    ]
