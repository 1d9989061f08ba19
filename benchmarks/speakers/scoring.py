"""Diarization error rate, with no collar and with overlap scored."""

import numpy as np

STEP = 0.01


def read_rttm(path):
    rows = [line.split() for line in path.read_text().splitlines() if line.strip()]
    return [(float(row[3]), float(row[3]) + float(row[4]), row[7]) for row in rows]


def _grid(turns, seconds):
    names = sorted({name for *_, name in turns})
    grid = np.zeros((len(names), round(seconds / STEP) + 1), bool)
    for start, end, name in turns:
        grid[names.index(name), round(start / STEP) : round(end / STEP)] = True
    return names, grid


def _best_pairs(shared):
    """The one-to-one pairing of rows and columns with the greatest sum."""
    best = {(): (0, [])}  # by the rows that are taken
    for column in range(shared.shape[1]):
        for taken, (total, pairs) in list(best.items()):
            for row in set(range(len(shared))) - set(taken):
                key, grown = tuple(sorted([*taken, row])), total + shared[row, column]
                if grown > best.get(key, (-1,))[0]:
                    best[key] = grown, [*pairs, (row, column)]
    return max(best.values())[1]


def score(reference, turns, seconds, words=()):
    """Seconds of speech, and of each error. Of the (start, end, speaker) `words` that lie mostly
    on reference speech, also how many there are, and how many have the wrong speaker."""
    (_, truth), (names, found) = _grid(reference, seconds), _grid(turns, seconds)
    shared = truth.astype(int) @ found.T
    pairs = _best_pairs(shared)
    true_count, found_count = truth.sum(axis=0), found.sum(axis=0)
    right = sum(shared[pair] for pair in pairs)
    rows, judged = {names[column]: row for row, column in pairs}, []
    for start, end, name in words:
        shares = truth[:, int(start / STEP) : int(end / STEP) + 1].mean(axis=1)
        if shares.max() > 0.5:
            judged.append(name in rows and shares[rows[name]] > 0.5)
    return {
        "speech": STEP * true_count.sum(),
        "missed": STEP * (true_count - found_count).clip(min=0).sum(),
        "false": STEP * (found_count - true_count).clip(min=0).sum(),
        "confused": STEP * (np.minimum(true_count, found_count).sum() - right),
        "words": len(judged),
        "wrong words": judged.count(False),
        "files": 1,
        "right count": int(len(truth) == len(found)),
    }


def error_rate(totals):
    return 100 * (totals["missed"] + totals["false"] + totals["confused"]) / totals["speech"]
