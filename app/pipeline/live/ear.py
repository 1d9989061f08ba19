"""One live channel: follows its speech and pauses, and says when to listen and what was heard."""

from collections.abc import Callable
from math import inf
from typing import Literal

import numpy as np

from app.audio.cutting import has_speech
from app.audio.voice import CHUNK_SECONDS, NO_CHUNKS, VoiceMeter, chunks_in
from app.audio.windows import Window
from app.core.arrays import Floats
from app.core.languages import likeliest_languages
from app.core.live import PAUSE_SECONDS, LiveEvent, LiveTask, SpeechStarted, Words
from app.engines.attempts import Attempt, Encoded, Steps
from app.engines.base import Excerpt, Recognition
from app.pipeline.capitals import Capitals
from app.pipeline.exchanges import Exchanges
from app.pipeline.heard import Detection, HeardWord
from app.pipeline.language import LanguagePoll
from app.pipeline.live.utterance import Utterance
from app.pipeline.repair import belief
from app.pipeline.repair.coverage import is_crowded
from app.pipeline.segments import segment_of
from app.pipeline.spelling import as_written
from app.text.scripts import separator

_SPEECH, _SILENCE = 0.5, 0.35  # probabilities. Between them, things stay as they were.
_LEAD_CHUNKS = chunks_in(0.4)  # kept from before speech is noticed
_FULL_CHUNKS = chunks_in(20)
_FINISHED_SECONDS = 0.2  # of silence at the end of a pass, after which it has heard everything
_STUCK_SECONDS, _LOST_SECONDS = 2.0, 0.5  # of speech with no words: in an utterance, and at its end
_PROMPT_WORDS = 20
# Words settle once their language has these odds, or this much speech. An accent can pass for
# another language for a second or two.
_NEW_LANGUAGE_ODDS, _KNOWN_LANGUAGE_ODDS, _LANGUAGE_SECONDS = 0.9, 0.3, 4.0
_GARBLED_LOG_PROB, _GARBLED_SECONDS = -1.2, 8.0  # such words are no proof of a new language
_DOUBTFUL_LOG_PROB = -0.5  # below which other languages are tried
# At a pause, words in an unsettled language need the first of these, or the second at long odds.
_UNLIKELY_LOG_PROB, _LONG_SHOT_LOG_PROB, _LIKELY_ODDS = -1.1, -0.7, 0.4
_PARTIAL_SECONDS, _FINAL_SECONDS = 10, 15  # encoded, at least

type Ending = Literal["turn", "flush", "discard"]


def _loops(result: Recognition) -> bool:
    """A phrase that is repeated, with room for its words, was really said again."""
    return bool(result.outcome and result.outcome.cut_off) or is_crowded(result.words)


class Ear:
    def __init__(
        self,
        task: LiveTask,
        channel: int | None,
        emit: Callable[[LiveEvent], None],
        writes_capitals: bool,
    ) -> None:
        self._channel, self._emit = channel, emit
        self.retune(task)
        self._capitals = Capitals() if writes_capitals else None
        self._meter = VoiceMeter()
        self._waiting = self._lead = NO_CHUNKS
        self._utterance: Utterance | None = None
        self._earlier: list[HeardWord] = []
        self._last_written: HeardWord | None = None
        self._now = 0.0
        self._quiet_since: float | None = 0.0
        self._is_in_turn = self._shows_partial = False

    def retune(self, task: LiveTask) -> None:
        self._task, self._language = task, LanguagePoll(task.options)

    def add(self, samples: Floats) -> None:
        self._waiting += self._meter.measure(samples)

    @property
    def seconds_behind(self) -> float:
        return len(self._waiting) * CHUNK_SECONDS

    @property
    def _quiet_seconds(self) -> float:
        return 0 if self._quiet_since is None else self._now - self._quiet_since

    def listen(self, step_seconds: float) -> Exchanges[None]:
        """Deals with all the audio that has come. A partial pass is made only if the last was at
        least `step_seconds` ago."""
        while len(self._waiting):
            self._advance()
            utterance = self._utterance
            if utterance and self._quiet_seconds >= PAUSE_SECONDS:
                yield from self.settle("turn" if self._is_turn_over() else None)
            elif self._is_turn_over():
                yield from self.settle("turn")
            elif utterance and len(utterance.chunks) >= _FULL_CHUNKS:
                yield from self._partial(utterance)
                if len(utterance.chunks) >= _FULL_CHUNKS:  # nothing would settle
                    self._send("final", utterance.make_room())
        # In what may be a pause, a pass would only delay the final one.
        utterance = self._utterance if self._quiet_since is None else None
        if utterance and self._now - utterance.heard_until >= step_seconds:
            yield from self._partial(utterance)

    def _is_turn_over(self) -> bool:
        return self._is_in_turn and self._quiet_seconds >= max(
            self._task.turn_seconds, PAUSE_SECONDS
        )

    def _advance(self) -> None:
        """Takes in audio, up to the first thing that has to be acted on."""
        count, utterance = 0, self._utterance
        room = _FULL_CHUNKS - len(utterance.chunks) if utterance else inf
        for count, voice in enumerate(self._waiting.voice, 1):
            if voice > _SPEECH:
                self._quiet_since = None
            elif voice < _SILENCE and self._quiet_since is None:
                self._quiet_since = self._now
            self._now += CHUNK_SECONDS
            has_changed = (
                self._quiet_seconds >= PAUSE_SECONDS if utterance else self._quiet_since is None
            )
            if has_changed or count >= room or self._is_turn_over():
                break
        taken, self._waiting = self._waiting[:count], self._waiting[count:]
        if utterance:
            utterance.chunks += taken
        elif self._quiet_since is None:
            self._utterance = Utterance((self._lead + taken)[-_LEAD_CHUNKS:], self._earlier)
            self._lead = NO_CHUNKS
        else:
            self._lead = (self._lead + taken)[-_LEAD_CHUNKS:]
        self._announce()

    def _announce(self) -> None:
        if not self._is_in_turn and self._utterance and has_speech(self._utterance.chunks):
            self._is_in_turn = True
            window = self._utterance.window
            start = float(window.chunk_times[np.argmax(window.chunks.voice > _SPEECH)])
            self._emit(SpeechStarted(start=round(start, 3), channel=self._channel))

    def _pass(
        self, utterance: Utterance, is_final: bool, is_prompted: bool = True
    ) -> Exchanges[Recognition]:
        """Greedy: there is no time for a search."""
        window, expected = utterance.window, self._language.expectation().afresh()
        prefix, draft = utterance.prefix, utterance.draft
        so_far = utterance.settled[0].language if utterance.settled else None

        def plan(encoded: Encoded) -> Steps:
            first, *rivals = expected.candidates(encoded, window.speech_seconds(), [])
            best = yield Attempt(so_far or first[0], first[1], prefix=prefix, draft=draft)
            if is_final and not so_far and best.decoding.avg_logprob < _DOUBTFUL_LOG_PROB:
                for rival in rivals:
                    other = yield Attempt(*rival)
                    best = max(
                        best, other, key=lambda it: (not it.cut_off, it.decoding.avg_logprob)
                    )
            return best

        earlier = utterance.earlier[-_PROMPT_WORDS:] if is_prompted else []
        excerpt = Excerpt(
            window.samples,
            self._task.options,
            expected.language,
            "".join(word.timed.text for word in earlier),
            plan=plan,
            wants_language_odds=expected.is_open,
            live_seconds=_FINAL_SECONDS if is_final else _PARTIAL_SECONDS,
        )
        [result] = yield [excerpt]
        is_new = window.chunk_times > utterance.heard_until
        if speech := Window(window.chunks[is_new]).speech_seconds():
            detection = expected.detection(window, [], result)
            odds = result.encoded.language_odds.get(detection.language, 1.0)
            self._language.count(Detection(detection.language, odds, speech))
        return result

    def _is_language_settled(self, utterance: Utterance, result: Recognition) -> bool:
        if utterance.settled or not (odds := result.encoded.language_odds):
            return True
        share = dict(likeliest_languages(odds, self._task.options.languages))[result.language]
        is_known = result.language in self._language.expectation().known
        is_sure = share >= (_KNOWN_LANGUAGE_ODDS if is_known else _NEW_LANGUAGE_ODDS)
        is_garbled = not is_known and result.decoding.avg_logprob < _GARBLED_LOG_PROB
        seconds = utterance.window.speech_seconds()
        return (
            seconds >= _GARBLED_SECONDS if is_garbled else is_sure or seconds >= _LANGUAGE_SECONDS
        )

    def _is_guess(self, utterance: Utterance, result: Recognition) -> bool:
        odds = result.encoded.language_odds.get(result.language, 1.0)
        least = _UNLIKELY_LOG_PROB if odds > _LIKELY_ODDS else _LONG_SHOT_LOG_PROB
        is_unlikely = result.decoding.avg_logprob < least
        is_in_no_language = is_unlikely and not self._is_language_settled(utterance, result)
        return is_in_no_language or belief.is_guess(utterance.window, result)

    def _partial(self, utterance: Utterance) -> Exchanges[None]:
        if not has_speech(utterance.chunks):
            return
        is_stuck = utterance.has_language and utterance.unexplained_seconds() > _STUCK_SECONDS
        if is_stuck:
            self._send("final", utterance.settle())
            utterance.start_afresh()
        result = yield from self._pass(utterance, is_final=False, is_prompted=not is_stuck)
        is_sound = not _loops(result)
        utterance.has_language = self._is_language_settled(utterance, result)
        self._send("final", utterance.take(result, is_sound and utterance.has_language))
        utterance.pending = utterance.pending if is_sound else []
        self._send("partial", utterance.pending)
        utterance.trim()
        odds = result.encoded.language_odds
        if odds and odds[result.language] < 1 - _NEW_LANGUAGE_ODDS < max(odds.values()) / 2:
            utterance.start_afresh()  # the settled words hold it to a language that has changed

    def settle(self, ending: Ending | None) -> Exchanges[None]:
        """Ends the utterance."""
        utterance, self._utterance, words = self._utterance, None, []
        if (
            utterance
            and ending != "discard"
            and (utterance.earlier is not self._earlier or has_speech(utterance.chunks))
        ):
            words = yield from self._last_words(utterance)
        if utterance:
            self._earlier = (utterance.earlier + utterance.settled)[-_PROMPT_WORDS:]
        self._is_in_turn &= ending is None
        self._send("final", words, ending)
        self._send("partial", [])

    def finish(self) -> Exchanges[None]:
        if self._is_in_turn or self._utterance:
            yield from self.settle("turn")

    def _last_words(self, utterance: Utterance) -> Exchanges[list[HeardWord]]:
        spoken_until = self._now if self._quiet_since is None else self._quiet_since
        words: list[HeardWord] = []
        if utterance.heard_until < spoken_until + _FINISHED_SECONDS:
            result = yield from self._pass(utterance, is_final=True)
            utterance.take(result, may_settle=False)
            if _loops(result) or (not utterance.settled and self._is_guess(utterance, result)):
                utterance.pending = []
        words += utterance.settle()
        if utterance.unexplained_seconds() > _LOST_SECONDS and (
            utterance.settled or utterance.earlier
        ):
            utterance.start_afresh()
            result = yield from self._pass(utterance, is_final=True, is_prompted=False)
            if belief.is_credible_find(result) and not _loops(result):
                utterance.take(result, may_settle=False)
                words += utterance.settle()
        return words

    def _send(
        self,
        kind: Literal["partial", "final"],
        heard: list[HeardWord],
        ending: Ending | None = None,
    ) -> None:
        written, before = [], self._last_written
        for word in as_written(heard, self._task.options):
            if self._capitals:
                word = (
                    self._capitals.mend(before, word)[1] if before else self._capitals.first(word)
                )
            written.append(before := word)
        event = Words(type=kind, channel=self._channel, heard=round(self._now, 3), ends=ending)
        if written:
            segment, first = (
                segment_of(written, self._channel, token_times=False),
                written[0].timed.text,
            )
            last = self._last_written.timed.text if self._last_written else ""
            space = separator(last, segment.text) if first[0].isspace() else ""
            changes = {
                "text": space + segment.text,
                "words": segment.words,
                "language": segment.language,
            }
            event = event.model_copy(update=changes)
        if written or ending or (kind == "partial" and self._shows_partial):
            self._emit(event)
            self._shows_partial = kind == "partial" and bool(written)
        if kind == "final":
            self._last_written = before
