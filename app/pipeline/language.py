"""Which language each passage is in, and which the recording is mostly in.

With none given, the first speech is detected as a whole. Later windows are expected to be in a
language already heard, and are checked phrase by phrase. That is cheap but noisy, so a phrase that
seems foreign only causes its passage to be detected by itself.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace

from app.audio.windows import Window
from app.core.languages import likeliest_languages
from app.core.options import MULTI, Options
from app.engines.attempts import Encoded
from app.engines.base import Recognition
from app.pipeline.heard import Detection

# A language not yet heard needs this much speech, and these odds. Accents and names get less.
_NEW_SECONDS = 1.5
_NEW_ODDS = 0.85
_NEW_OVER_KNOWN = 25  # times the odds of any language already heard
_KNOWN_SHARE = 0.05  # of the speech so far, from which a language counts as heard

_PHRASE_SECONDS = 2.0  # at least
_FOREIGN_ODDS = 0.7  # for one phrase
# Whisper takes accents and scraps for these, so they need more.
_CATCH_ALLS, _CATCH_ALL_ODDS = ("br", "cy", "haw", "jw", "la", "mi", "nn"), 0.98
_UNLIKE_ODDS = 0.15  # of the expected language, over all of a window's phrases
_RUNNER_UP_ODDS = 0.15  # as English has when an accent is taken for Welsh or German
_LIKE_ODDS = 0.25  # from which a phrase counts for a language that its window has
_SURE_ODDS, _SURE_SECONDS = 0.7, 4  # before later windows may rely on what has been heard
_ENOUGH_SECONDS = 45  # after which they may, sure or not
_LEAST_SECONDS = 0.1  # what a song counts for, since it has no sure speech
_PLACES = 8  # heard when only the language is wanted

Odds = dict[str, float]


def _pooled(phrase_odds: Sequence[Odds], speech: Sequence[float]) -> Odds:
    weights = [seconds + _LEAST_SECONDS for seconds in speech]
    pairs = list(zip(phrase_odds, weights, strict=True))
    return {
        code: sum(it[code] * weight for it, weight in pairs) / sum(weights) for code in pairs[0][0]
    }


@dataclass(frozen=True)
class Expectation:
    """What is known before a window is heard."""

    options: Options
    known: dict[str, float] = field(default_factory=dict)
    """The languages heard so far, the most spoken first, and how sure each detection was."""
    needs_detection: bool = False
    """Of the window as a whole."""

    @property
    def is_open(self) -> bool:
        return self.options.language in (None, MULTI)

    @property
    def language(self) -> str | None:
        return next(iter(self.known), None) if self.is_open else self.options.language

    def allows(self, language: str) -> bool:
        if self.is_open:
            return language in (self.options.languages or [language])
        return language == self.language

    def afresh(self) -> Expectation:
        return replace(self, needs_detection=self.is_open)

    def within(self, detection: Detection) -> Expectation:
        """For speech that a window's transcript left out, which may be for its language."""
        return replace(
            self, known={detection.language: detection.probability} | self.known
        ).afresh()

    def for_parts_of(self, whole: Detection) -> Expectation:
        """A part has less to go by, so it keeps to a language that the whole was sure of."""
        return self.within(whole) if not self.known and whole.probability > _SURE_ODDS else self

    def candidates(
        self, encoded: Encoded, seconds: float, phrase_seconds: Sequence[float]
    ) -> list[tuple[str, float]]:
        """The language to write in, then any to try if that goes badly, and their odds."""
        odds = encoded.language_odds
        if not self.is_open or not (odds or encoded.phrase_odds):
            return [(self.language or "en", 1.0)]
        ranked = likeliest_languages(
            odds or _pooled(encoded.phrase_odds, phrase_seconds), self.options.languages
        )
        if not self.known:
            return [ranked[0], *(other for other in ranked[1:2] if other[1] > _RUNNER_UP_ODDS)]
        likeliest, known = ranked[0], next(it for it in ranked if it[0] in self.known)
        is_clear = likeliest[1] > max(_NEW_ODDS, _NEW_OVER_KNOWN * known[1])
        if is_clear and seconds >= (_NEW_SECONDS if odds else _SURE_SECONDS):
            is_certain = likeliest == known or likeliest[1] > _least_odds(likeliest[0], _NEW_ODDS)
            return [likeliest] if is_certain else [likeliest, known]
        return [(known[0], self.known[known[0]])]

    def detection(self, window: Window, phrases: list[range], result: Recognition) -> Detection:
        seconds, language = window.speech_seconds(), (result.language, result.language_probability)
        if result.outcome is None:  # the engine ran no plan, so the choice is still to be made
            speech = list(map(window.speech_seconds, phrases))
            language = self.candidates(result.encoded, seconds, speech)[0]
        return Detection(*language, max(seconds, _LEAST_SECONDS))

    def phrases(self, window: Window) -> list[range]:
        """Those of the window's phrases that say enough to be checked."""
        every = window.phrases(_PHRASE_SECONDS) if self.is_open and not window.tentative else []
        enough = [phrase for phrase in every if window.speech_seconds(phrase) >= _NEW_SECONDS]
        is_needless = self.needs_detection and len(enough) < 2
        return [] if is_needless else enough

    def passages(
        self, window: Window, phrases: list[range], result: Recognition
    ) -> list[tuple[Window, bool]]:
        """If part of the window seems to be in another language than it was written in: its
        passages, and whether each seems so."""
        among, written = self.options.languages, result.language
        if not (
            every := [dict(likeliest_languages(it, among)) for it in result.encoded.phrase_odds]
        ):
            return []
        tops = (next(iter(odds.items())) for odds in every)
        foreign = {code for code, odds in tops if odds > _least_odds(code, _FOREIGN_ODDS)} - {
            written
        }
        labels = _labels(every, [written, *sorted(foreign)])
        if len(set(labels)) == 1:
            speech = list(map(window.speech_seconds, phrases))
            is_unlike = (
                _pooled(every, speech)[written] < _UNLIKE_ODDS and sum(speech) > _SURE_SECONDS
            )
            was_detected = bool(result.encoded.language_odds)
            return [(window, True)] if (foreign or is_unlike) and not was_detected else []
        changes = [n for n in range(1, len(labels)) if labels[n] != labels[n - 1]]
        cuts = [window.best_cut(phrases[n - 1].stop, phrases[n].start) for n in changes]
        is_foreign = [labels[n] != written for n in [0, *changes]]
        return list(zip(window.cut_at(cuts), is_foreign, strict=True))


def _least_odds(language: str, usual: float) -> float:
    return _CATCH_ALL_ODDS if language in _CATCH_ALLS else usual


def _labels(every: list[Odds], languages: list[str]) -> list[str]:
    """Each phrase's language. One that is like none of them goes with the phrase before it."""
    likeliest = [max(languages, key=odds.__getitem__) for odds in every]
    found = [
        it if odds[it] > _LIKE_ODDS else None for it, odds in zip(likeliest, every, strict=True)
    ]
    latest = next(filter(None, found), languages[0])
    return [latest := label or latest for label in found]


class LanguagePoll:
    """What one channel has been heard to be in."""

    def __init__(self, options: Options) -> None:
        self._options = options
        self.detections: dict[str, Detection] = {}
        """For each language, all of its speech, and the mean probability of that."""

    def count(self, detection: Detection) -> None:
        self.detections[detection.language] = _sum(
            [detection, self.detections.get(detection.language, replace(detection, seconds=0))]
        )

    @property
    def is_settled(self) -> bool:
        """Whether windows need no longer wait for those before them."""
        seconds = sum(it.seconds for it in self.detections.values())
        return self._options.language is not None or bool(self._sure() or seconds > _ENOUGH_SECONDS)

    def expectation(self) -> Expectation:
        if self._options.language is not None or not self.is_settled:
            return Expectation(self._options).afresh()
        heard = sorted(self._sure() or self.detections.values(), key=lambda it: -it.seconds)
        common = [it for it in heard if it.seconds >= _KNOWN_SHARE * heard[0].seconds]
        return Expectation(self._options, {it.language: it.probability for it in common})

    def _sure(self) -> list[Detection]:
        return [
            it
            for it in self.detections.values()
            if it.probability > _SURE_ODDS and it.probability * it.seconds > _SURE_SECONDS
        ]


def _sum(detections: Sequence[Detection]) -> Detection:
    seconds = sum(it.seconds for it in detections)
    probability = sum(it.probability * it.seconds for it in detections) / seconds
    return Detection(detections[0].language, probability, seconds)


def overall_language(options: Options, polls: Sequence[LanguagePoll]) -> tuple[str | None, float]:
    """The one most spoken on all channels, and the chance that any second of speech is in it."""
    if options.language not in (None, MULTI):
        return options.language, 1.0
    by_language = defaultdict(list)
    for poll in polls:
        for detection in poll.detections.values():
            by_language[detection.language].append(detection)
    if not (totals := list(map(_sum, by_language.values()))):
        return None, 0.0
    most = max(totals, key=lambda it: it.probability * it.seconds)
    return most.language, most.probability * most.seconds / sum(it.seconds for it in totals)


def spread_over(windows: Iterable[Window], seconds: float | None) -> Iterator[Window]:
    """The first speech after each of a few places. If the length is unknown, ever further apart."""
    next_place = 0.0
    for window in windows:
        if window.end > next_place:
            yield window
            if not window.tentative:
                next_place = window.end + (seconds / _PLACES if seconds else window.end)
