"""The Runtime protocol on these graphs. One pass gives tokens, probabilities and attention."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from app.core.arrays import Floats, Ints, softmax, stack_padded
from app.engines.whisper.layers import HEAD_WIDTH
from app.engines.whisper.runtimes.base import Decoded, Head, Prompt, Search, by_layer
from app.engines.whisper.runtimes.config import Config
from app.engines.whisper.runtimes.cpu.batch import Batch
from app.engines.whisper.runtimes.cpu.decoder import PROJECTION, Decoder
from app.engines.whisper.runtimes.cpu.encoder import CpuEncoding, Encoder
from app.engines.whisper.runtimes.cpu.search import Text, finish, log_softmax
from app.engines.whisper.vocabulary import Vocabulary
from app.engines.whisper.weights import Weights
from app.hardware.spare_cores import SpareCores


class CpuRuntime:
    xp: Any = np
    mixes_lengths = True

    def __init__(
        self,
        weights: Weights,
        config: Config,
        vocabulary: Vocabulary,
        is_int8: bool,
        cores: SpareCores,
    ) -> None:
        self._decoder = Decoder(weights, is_int8, cores)
        self._encoder = Encoder(weights, is_int8, cores)
        self._vocabulary = vocabulary
        self._never = np.array(config.suppress_ids or [], int)
        self._never_first = np.array(config.suppress_ids_begin or [], int)
        self._languages = weights.read(PROJECTION, vocabulary.language_ids)

    def encode(self, mels: Iterable[Floats]) -> list[CpuEncoding]:
        return list(map(self._encoder, mels))

    def _batch(
        self,
        encodings: Sequence[CpuEncoding],
        rows: int,
        capacity: int,
        frames: Sequence[Ints] | None = None,
    ) -> Batch:
        audios = [encoding.audio for encoding in encodings]
        if frames is not None:
            audios = [audio.take(some, axis=3) for audio, some in zip(audios, frames, strict=True)]
        return Batch(self._decoder, audios, [it.steps for it in encodings], rows, capacity)

    def detect_languages(
        self, encodings: Sequence[CpuEncoding], frames: Sequence[Ints] | None = None
    ) -> list[dict[str, float]]:
        vocabulary, count = self._vocabulary, len(encodings)
        read = self._batch(encodings, count, 1, frames).read(
            [[vocabulary.start_of_text]] * count, []
        )
        rows = softmax(read.hidden @ self._languages.T).tolist()
        return [dict(zip(vocabulary.languages, row, strict=True)) for row in rows]

    def _odds(self, logits: Floats) -> Floats:
        logits[:, self._never] = -np.inf
        return log_softmax(logits)

    def _begin(
        self, batch: Batch, row: int, prompt: Prompt, draft: Sequence[int] = ()
    ) -> tuple[Text, Floats, float]:
        """The text up to where the draft goes wrong, the odds of its next token, and the
        probability that there is no speech."""
        vocabulary, forced = self._vocabulary, len(prompt.prefix)
        tokens = [*prompt.prefix, *draft[: max(prompt.most_tokens - forced - 1, 0)]]
        last = len(prompt.tokens) - 1
        wanted = [
            prompt.tokens.index(vocabulary.start_of_text),
            *range(last, last + len(tokens) + 1),
        ]
        read = batch.read([[*prompt.tokens, *tokens]], wanted, row)
        no_speech_prob = float(softmax(read.logits[0])[vocabulary.no_speech])
        if not forced:
            read.logits[1, self._never_first] = -np.inf
        # A forced token may be one that is never written, and still needs a probability.
        odds = [*log_softmax(read.logits[1 : 1 + forced]), *self._odds(read.logits[1 + forced :])]
        wrong = (n for n in range(forced, len(tokens)) if odds[n].argmax() != tokens[n])
        tokens = tokens[: next(wrong, len(tokens))]
        batch.lengths[row] = len(prompt.tokens) + len(tokens)
        log_probs = [float(chances[token]) for chances, token in zip(odds, tokens, strict=False)]
        queries = list(read.queries[last : last + len(tokens) + 1])
        text = Text(row, row, prompt.most_tokens, tokens, log_probs, queries, sum(log_probs))
        return text, odds[len(tokens)], no_speech_prob

    def decode(
        self, encodings: Sequence[CpuEncoding], prompts: Sequence[Prompt], search: Search
    ) -> list[Decoded]:
        is_greedy = not search.temperature and search.beams == 1
        if not is_greedy and len(encodings) > 1:  # one window's texts fill a batch
            pairs = zip(encodings, prompts, strict=True)
            return [self.decode([encoding], [prompt], search)[0] for encoding, prompt in pairs]
        rows = max(len(encodings), search.beams, search.samples)
        capacity = max(len(prompt.tokens) + prompt.most_tokens for prompt in prompts)
        batch = self._batch(encodings, rows, capacity)
        begun = [
            self._begin(batch, row, prompt, prompt.draft if is_greedy else ())
            for row, prompt in enumerate(prompts)
        ]
        texts, odds, no_speech = map(list, zip(*begun, strict=True))
        ended = finish(batch, texts, odds, search, self._odds, self._vocabulary.end_of_text)
        results = []
        for window, (encoding, prompt) in enumerate(zip(encodings, prompts, strict=True)):
            best = max((text for text in ended if text.window == window), key=lambda it: it.mean)
            self._remember(encoding, prompt, best)
            probabilities = np.exp(best.log_probs).tolist()
            results.append(Decoded(best.tokens, probabilities, best.total, no_speech[window]))
        return results

    def _remember(self, encoding: CpuEncoding, prompt: Prompt, text: Text) -> None:
        start = prompt.tokens[prompt.tokens.index(self._vocabulary.start_of_text) :]
        tokens = text.tokens[: len(text.queries) - 1]
        encoding.asked.append(([*start, *tokens], np.stack(text.queries)))

    def score(
        self, encodings: Sequence[CpuEncoding], prompts: Sequence[Prompt]
    ) -> list[list[float]]:
        scores = []
        for encoding, prompt in zip(encodings, prompts, strict=True):
            batch = self._batch([encoding], 1, len(prompt.tokens) + len(prompt.prefix))
            text, *_ = self._begin(batch, 0, prompt)
            self._remember(encoding, prompt, text)
            scores.append(np.exp(text.log_probs).tolist())
        return scores

    def _queries(self, encoding: CpuEncoding, start: list[int], text: list[int]) -> Floats:
        """[rows, layers, heads, width of a head]. Mostly, decoding has found them already."""
        tokens = start + text
        if not any(known[: len(tokens)] == tokens for known, _ in encoding.asked):
            self.score([encoding], [Prompt(start, len(text), text)])
        queries = next(it for known, it in encoding.asked[::-1] if known[: len(tokens)] == tokens)
        return queries[: len(text) + 1].reshape(len(text) + 1, len(encoding.audio), -1, HEAD_WIDTH)

    def attention(
        self,
        encodings: Sequence[CpuEncoding],
        starts: Sequence[list[int]],
        texts: Sequence[list[int]],
        heads: Sequence[Head],
    ) -> Iterator[Floats]:
        queries = stack_padded(list(map(self._queries, encodings, starts, texts, strict=True)))
        for layer, chosen in by_layer(heads).items():
            asking = queries[:, :, layer, chosen].transpose(2, 0, 1, 3) * HEAD_WIDTH**-0.5
            keys = [encoding.audio[layer, 0, chosen] for encoding in encodings]
            yield softmax(asking @ np.stack(keys, axis=1, dtype=np.float32).swapaxes(2, 3))
