"""English's small words, by what they hold on to."""


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


DETERMINERS = _words("a an the my your his its our their every each another whose no very")
PREPOSITIONS = _words(
    """about across after against among at before behind between by during for from in into of on
    onto over per than through to toward towards under until upon with within without"""
)
CONJUNCTIONS = _words(
    """although and as because but how if nor or since so that though unless what when where whether
    which while who why"""
)
AUXILIARIES = _words(
    """am are be been can can't cannot could couldn't did didn't do does doesn't don't had has have
    is isn't may might must not shall should was wasn't were will won't would wouldn't"""
)
SUBJECTS = _words(
    """he i i'd i'll i'm i've it's she that's there's they they're they've we we'll we're we've
    you're you've"""
)
FOLLOWERS = _words(
    "away back down him it me off out them up us itself themselves percent million billion"
)
"""They belong to the word before them."""
_OTHERS = _words("all also her here just now some then there these this those you")

FUNCTION_WORDS = (
    DETERMINERS | PREPOSITIONS | CONJUNCTIONS | AUXILIARIES | SUBJECTS | FOLLOWERS | _OTHERS
)
