"""The plan for one encoding: cheaply at first, and with more effort where that looks wrong."""

from collections.abc import Callable, Generator
from dataclasses import dataclass, replace

from app.core.options import Options
from app.engines.attempts import Attempt, Encoded, Outcome, Steps, Verdict
from app.text.fillers import with_hesitations

_DOUBTFUL_LOG_PROB = -0.6  # about one window in twelve of difficult English, with base
_LONG_TEXT_WORDS, _LONG_TEXT_LOG_PROB = 40, -0.25  # a long text's mean hides a bad sentence
_SEARCH_BEAMS = 5
_MUSIC_LANGUAGE_ODDS = 0.4  # in sound with no words, no language stands out
_SONG_PACE = 0.5  # song is slow, and music sets off loops
_FASTEST_PACE = 3.0
# Whisper writes fillers only if the text before has them. Unwritten, they are taken for part of
# the words around them.
_HESITANT_STYLE = (
    "Um, so, uh, I- I think that, uh, we, um, we should, uh, look at the, the uh, results."
)
# And it leaves most of the marks out of Chinese. This says: "Below is Mandarin, with punctuation."
_STYLES = {"zh": "以下是普通话的句子，有标点。"}


def loops(outcome: Outcome | None, options: Options) -> bool:
    return outcome is not None and (
        outcome.cut_off or outcome.decoding.compression_ratio > options.compression_ratio_threshold
    )


@dataclass(frozen=True)
class Effort:
    options: Options
    languages: Callable[[Encoded], list[tuple[str, float]]]
    """The one to write in, then any to try if that goes badly, with their probabilities."""
    tentative: bool = False
    """Voice detection heard no speech here, so a poor result deserves no second try."""
    can_halve: bool = False
    """Halving cures a loop sooner than any search."""
    seeks_fillers: bool = False
    is_second_hearing: bool = False
    """Of speech that got no words. An unlikely result is dropped, so it is not worked on."""

    def __call__(self, encoded: Encoded) -> Steps:
        odds, options = encoded.language_odds, self.options
        if self.tentative and odds and max(odds.values()) <= _MUSIC_LANGUAGE_ODDS:
            return Verdict.NO_WORDS
        first, *rivals = (self._first_attempt(*language) for language in self.languages(encoded))
        best = yield first
        if best.cut_off and not (best.repeats or self.tentative):  # it may just be fast speech
            best = yield replace(first, pace=_FASTEST_PACE)
        for rival in rivals:
            # A loop says nothing against its language.
            if self._is_doubtful(best, _DOUBTFUL_LOG_PROB) and not self._will_be_halved(best):
                best = self._better(best, (yield rival))
        is_long = len(best.text.split()) >= _LONG_TEXT_WORDS
        is_doubtful = self._is_doubtful(
            best, _LONG_TEXT_LOG_PROB if is_long else _DOUBTFUL_LOG_PROB
        )
        may_search = options.beam_size is None and options.temperature[0] == 0
        if may_search and is_doubtful and not self._will_be_halved(best):
            best = self._better(best, (yield replace(best.attempt, beams=_SEARCH_BEAMS)))
        if not self.is_second_hearing:
            if encoded.is_shortened and self._fails(best):
                return Verdict.ENCODE_IN_FULL  # the shortening may be what went wrong
            best = yield from self._climb_ladder(best)
        if self._is_silence(best):
            return replace(best, text="")
        if self.seeks_fillers and best.attempt.language == "en" and not loops(best, options):
            return (yield from self._with_fillers(best))
        return best

    def _with_fillers(self, plain: Outcome) -> Generator[Attempt, Outcome, Outcome]:
        """The style costs other words, so only the hesitations are taken from what it gives."""
        attempt = replace(plain.attempt, temperature=0.0, beams=1, style=_HESITANT_STYLE)
        hesitant = yield attempt
        text = with_hesitations(plain.text, hesitant.text, self.options.verbatim)
        if text == plain.text or loops(hesitant, self.options):
            return plain
        return replace(plain, attempt=attempt, text=text)

    def _first_attempt(self, language: str, probability: float) -> Attempt:
        options = self.options
        temperature, pace = options.temperature[0], _SONG_PACE if self.tentative else 1.0
        beams = 1 if temperature else options.beam_size or 1
        is_plain = options.task == "transcribe" and not (options.prompt or self.tentative)
        style = _STYLES.get(language, "") if is_plain else ""
        return Attempt(language, probability, temperature, beams, pace, style)

    def _climb_ladder(self, best: Outcome) -> Generator[Attempt, Outcome, Outcome]:
        for temperature in self.options.temperature[1:]:
            if not self._fails(best) or self._will_be_halved(best):
                break
            beams = 1 if temperature else self.options.beam_size or 1
            hotter = yield replace(best.attempt, temperature=temperature, beams=beams)
            before, best = best, self._better(best, hotter)
            # More heat can break a loop, but it does not find likelier text where less found none.
            if best.text == before.text and not loops(before, self.options):
                break
        return best

    def _better(self, *outcomes: Outcome) -> Outcome:
        return max(
            outcomes,
            key=lambda it: (not it.cut_off, not loops(it, self.options), it.decoding.avg_logprob),
        )

    def _is_unlikely(self, outcome: Outcome) -> bool:
        return outcome.decoding.avg_logprob < self.options.log_prob_threshold

    def _is_silence(self, outcome: Outcome) -> bool:
        is_quiet = outcome.decoding.no_speech_prob > self.options.no_speech_threshold
        return is_quiet and self._is_unlikely(outcome)

    def _fails(self, outcome: Outcome) -> bool:
        deserves_another_try = not (self.tentative or self._is_silence(outcome))
        return deserves_another_try and (self._is_unlikely(outcome) or loops(outcome, self.options))

    def _is_doubtful(self, outcome: Outcome, least_log_prob: float) -> bool:
        is_unsure = outcome.decoding.avg_logprob < least_log_prob
        return self._fails(outcome) or (is_unsure and not self.tentative)

    def _will_be_halved(self, outcome: Outcome) -> bool:
        return self.can_halve and loops(outcome, self.options)
