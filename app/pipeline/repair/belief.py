"""Whether to believe words that were made of music, noise or scraps of speech."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from math import inf

from app.audio.windows import Window
from app.engines.base import Recognition
from app.pipeline.heard import Heard
from app.text.fillers import is_filler, is_reply
from app.text.sounds import comparable

# What a second hearing finds is believed above these mean log-probabilities. Laughter and noise
# give a few unsure words; a real reply is unsure too, but only in its punctuation.
_FOUND_LOG_PROB, _SENTENCE_LOG_PROB, _REPLY_LOG_PROB = -0.7, -0.9, -1.15
_SENTENCE_WORDS = 6
# A note of music can pass for a moment of speech.
_SCANT_SECONDS, _GUESS_LOG_PROB = 1.0, -1.4

_SONG_WORDS = 4
_SURE_SONG_LOG_PROB = -0.7
_SONG_LOG_PROB = -1.0
_VERSE_GAP_SECONDS = 15


def is_credible_find(result: Recognition) -> bool:
    least = _SENTENCE_LOG_PROB if len(result.words) >= _SENTENCE_WORDS else _FOUND_LOG_PROB
    if all(is_reply(word.text) or is_filler(word.text) for word in result.words):
        least = _REPLY_LOG_PROB
    return result.decoding.avg_logprob > least


def is_guess(window: Window, result: Recognition) -> bool:
    is_scant = window.speech_seconds() < _SCANT_SECONDS
    return is_scant and result.decoding.avg_logprob < _GUESS_LOG_PROB


def may_be_chorus(result: Recognition) -> bool:
    """For a loop over music. Mere music makes one that never ends."""
    is_endless = result.outcome and result.outcome.cut_off
    return not is_endless and result.decoding.avg_logprob > _SURE_SONG_LOG_PROB


def as_song(heard: Heard, result: Recognition) -> Heard:
    """What models make of music and noise is short or unsure."""
    log_prob = result.decoding.avg_logprob
    is_varied = len({comparable(word.text) for word in result.words}) >= _SONG_WORDS
    if log_prob < _SONG_LOG_PROB:
        return Heard()
    return replace(heard, is_unsure=log_prob < _SURE_SONG_LOG_PROB or not is_varied)


def believed(hearings: Iterable[tuple[Window, Heard]]) -> Iterator[tuple[Window, Heard]]:
    """Unsure words are kept if they are beside clear singing, so they wait for the next window."""
    held: tuple[Window, Heard] | None = None
    sung_until = -inf
    for window, heard in hearings:
        is_sung = window.tentative and bool(heard.words) and not heard.is_unsure
        if held:
            leads_in = is_sung and window.start - held[0].end < _VERSE_GAP_SECONDS
            yield held if leads_in else (held[0], Heard())
        held = None
        if heard.is_unsure and window.start - sung_until >= _VERSE_GAP_SECONDS:
            held = window, heard
        else:
            yield window, heard
        sung_until = window.end if is_sung else sung_until
    if held:
        yield held[0], Heard()
