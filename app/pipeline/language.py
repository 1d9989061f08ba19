"""Settles which language a recording is in."""

from collections import defaultdict
from collections.abc import Sequence

from app.audio.windows import Window
from app.core.options import MULTI, Options
from app.engines.base import Recognition

_SURE_SHARE = 0.7
_SURE_SECONDS = 4  # of speech, before one window may settle the language
_MOST_WINDOWS = 3  # after which the likeliest language is taken, sure or not
_LEAST_SECONDS = 0.1  # what a song counts for, since it has no sure speech


class LanguagePoll:
    """One channel's. Each window's detection counts by the speech in it."""

    def __init__(self, options: Options) -> None:
        self._may_settle = options.language != MULTI
        self.settled = options.language if self._may_settle else None
        self.votes: dict[str, float] = defaultdict(float)
        """For each language, its probability summed over `seconds` of speech."""
        self.seconds = 0.0
        self._windows = 0

    def count(self, window: Window, result: Recognition) -> None:
        if self.settled or not result.words:
            return
        seconds = max(window.speech_seconds, _LEAST_SECONDS)
        self.votes[result.language] += result.language_probability * seconds
        self.seconds += seconds
        self._windows += not window.tentative
        language, votes = max(self.votes.items(), key=lambda vote: vote[1])
        sure = votes > _SURE_SHARE * self.seconds and votes > _SURE_SECONDS
        if self._may_settle and (sure or self._windows >= _MOST_WINDOWS):
            self.settled = language


def overall_language(options: Options, polls: Sequence[LanguagePoll]) -> tuple[str | None, float]:
    """Of all the channels together, and its probability."""
    if options.language not in (None, MULTI):
        return options.language, 1.0
    votes = {
        code: sum(poll.votes.get(code, 0) for poll in polls) for one in polls for code in one.votes
    }
    if not votes:
        return None, 0.0
    best = max(votes, key=votes.__getitem__)
    return best, votes[best] / sum(poll.seconds for poll in polls)
