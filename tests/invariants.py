"""What holds for every transcript."""

from collections import defaultdict

from app.core.transcript import Transcript


def check_invariants(transcript):
    """Takes a Transcript or its JSON; returns its words."""
    transcript = Transcript.model_validate(transcript)
    last_end = defaultdict(float)
    for number, segment in enumerate(transcript.segments):
        assert segment.id == number
        assert segment.words
        spelled = "".join(word.word for word in segment.words)
        assert spelled.replace(" ", "") == segment.text.replace(" ", "")
        assert {word.speaker for word in segment.words} == {segment.speaker}
        spoken = [word for word in segment.words if word.start is not None]
        edges = (spoken[0].start, spoken[-1].end) if spoken else (None, None)
        assert (segment.start, segment.end) == edges
        for word in spoken:
            assert last_end[word.channel] <= word.start < word.end <= transcript.duration, word
            assert 0 <= word.probability <= 1
            last_end[word.channel] = word.end
    spelled = "".join(segment.text for segment in transcript.segments)
    assert spelled.replace(" ", "") == transcript.text.replace(" ", "")
    return [word for segment in transcript.segments for word in segment.words]
