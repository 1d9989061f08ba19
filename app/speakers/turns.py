"""From a survey and its voices: who is heard in each frame, who said each word, and the turns."""

from collections.abc import Iterator

import numpy as np

from app.core.arrays import Floats, Ints, runs_of
from app.speakers.survey import FRAME_SECONDS, LEAD_SECONDS, STEP, Survey, blend

NOBODY = -1

_ONE_VOICE, _TWO_VOICES = 0.6, 1.5
_PRIOR_FRAMES = 5
_PAUSE_IN_TURN_SECONDS = 0.3
_SHORTEST_TURN_SECONDS = 0.1
_SECOND_VOICE_WEIGHT = 0.8


def heard_in_frames(survey: Survey, centres: Floats | None) -> Ints:
    """[frames, 2]: the main voice, and any other. Outside the pieces, such as in overlap, each of a
    window's own voices counts for the speaker whose pieces it coincides with."""
    if centres is None or not survey.pieces:
        return np.full((len(survey.activities) * STEP, 2), NOBODY, np.int16)
    count = len(centres)
    of_pieces = (np.array(survey.vectors) @ centres.T).argmax(axis=1)
    known = np.full((len(survey.activities) + 1) * STEP, NOBODY, np.int16)
    for (first, after), voice in zip(survey.pieces, of_pieces, strict=True):
        known[first:after] = voice
    edges, as_rows = np.ravel(survey.pieces), np.eye(count + 1, count, dtype=np.float32)
    heard, earlier = np.empty((len(survey.activities), STEP, 2), np.int16), None
    for step, activity in enumerate(survey.activities):
        activity, sure = activity.astype(np.float32), as_rows[known[step * STEP :][: 2 * STEP]]
        shared = activity.T @ sure
        votes = activity @ (shared / (shared.sum(axis=1, keepdims=True) + _PRIOR_FRAMES))
        window = np.column_stack([votes, activity.sum(axis=1)])
        blended, earlier = blend(earlier, window), window
        scores, voices = blended[:, :-1] + 10 * sure[:STEP], blended[:, -1]
        # Ties go to whoever spoke nearest.
        frames = np.arange(step * STEP, (step + 1) * STEP)
        later = edges.searchsorted(frames).clip(1, len(edges) - 1)
        nearest = later - (frames - edges[later - 1] < edges[later] - frames)
        scores += 1e-3 * as_rows[of_pieces[nearest // 2]]
        ranked = np.pad(np.argsort(-scores, axis=1), [(0, 0), (0, 1)], constant_values=NOBODY)
        heard[step] = np.where(voices[:, None] > [_ONE_VOICE, _TWO_VOICES], ranked[:, :2], NOBODY)
    return heard.reshape(-1, 2)


def of_words(heard: Ints, words: Ints, change_costs: Floats) -> list[int]:
    """Each word's voice. `words` is [words, 2] in frames. A change before a word has to be borne
    out by as many seconds of the new voice as its cost."""
    count = max(int(heard.max()) + 1, 1)
    weights = FRAME_SECONDS * np.array([1, _SECOND_VOICE_WEIGHT])
    totals, came_from = np.zeros(count), np.empty((len(words), count), np.int16)
    for word, (first, after) in enumerate(words):
        voices = heard[first:after]
        found = np.bincount(voices.ravel() + 1, np.tile(weights, len(voices)), count + 1)[1:]
        changed = totals.max() - change_costs[word]
        came_from[word] = np.where(totals >= changed, np.arange(count), totals.argmax())
        totals = np.maximum(totals, changed) + found
    path = [int(totals.argmax())]
    for choices in came_from[:0:-1]:
        path.append(int(choices[path[-1]]))
    return path[::-1]


def fit_to_words(heard: Ints, words: Ints, voices: list[int]) -> None:
    """In place, so that a turn changes between words, and every word has some of one."""
    for (first, after), voice in zip(words, voices, strict=True):
        frames = heard[first:after]
        is_speech = frames[:, 0] != NOBODY
        frames[(frames != voice).all(axis=1) & (is_speech | ~is_speech.any()), 0] = voice


def turns_of(heard: Ints, voice: int) -> Iterator[tuple[float, float]]:
    runs = runs_of((heard == voice).any(axis=1)) * FRAME_SECONDS + LEAD_SECONDS
    pauses = runs[1:, 0] - runs[:-1, 1]
    for turn in np.split(runs, np.flatnonzero(pauses >= _PAUSE_IN_TURN_SECONDS) + 1):
        if len(turn) and turn[-1, 1] - turn[0, 0] >= _SHORTEST_TURN_SECONDS:
            yield float(turn[0, 0]), float(turn[-1, 1])
