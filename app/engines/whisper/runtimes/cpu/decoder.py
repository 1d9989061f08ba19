"""The decoder's graph: a pass over new tokens, which reads and extends the caches in place."""

import time
from collections.abc import Callable
from functools import partial
from typing import Any

from app.engines.whisper import layers
from app.engines.whisper.layers import EMBEDDINGS, HEAD_WIDTH, POSITIONS
from app.engines.whisper.runtimes.cpu.graph import Graph
from app.engines.whisper.weights import Weights
from app.hardware.spare_cores import SpareCores

PROJECTION = "decoder/projection/weight"
PARTS = ("keys", "values")

_MOST_THREADS = 4  # more wait for memory
_TRY_THE_SLOWER_EVERY = 24  # steps
_RECENT_SHARE = 0.2  # of a session's pace that its latest step makes up


def _session(weights: Weights, is_int8: bool, threads: int) -> Any:
    """`x` is [rows x tokens, width]. Rows have caches of their own, but may share one audio."""
    graph, width = Graph(weights, is_int8), weights.width
    heads = {"num_heads": width // HEAD_WIDTH, "kv_num_heads": width // HEAD_WIDTH}
    inputs = {"x": "float32", "nothing": "float32"}
    inputs |= dict.fromkeys(["by_row", "by_audio", "wanted"], "int64")
    inputs |= dict.fromkeys(["text_ends", "text_length", "audio_ends", "audio_length"], "int32")
    outputs = {}

    def attend(kind: str, index: int, queries: str, shape: str) -> str:
        caches = [f"{kind}_{part}_{index}" for part in PARTS]
        arguments = [*caches, f"{kind}_ends", f"{kind}_length"]
        is_audio = kind == "audio"
        how: dict[str, Any] = heads | {"causal": int(not is_audio)}
        if is_small := is_audio and is_int8:
            how |= dict.fromkeys(["k_quant_type", "v_quant_type"], "PER_TENSOR")
            how |= {"kv_cache_bit_width": 8}
            arguments += [""] * 5 + [graph.constant([1], "float32")] * 2
        # The text's new keys and values come with its queries. The audio gains none.
        new = ["nothing" if is_audio else ""] * 2
        queries = graph.node("Reshape", queries, shape)
        attended = graph.node("GroupQueryAttention", queries, *new, *arguments, own=True, **how)
        for cache in caches:
            graph.nodes[-1].output.append(f"new_{cache}")
            inputs[cache] = outputs[f"new_{cache}"] = "int8" if is_small else "float32"
        return graph.reshape(attended, -1, width)

    x, asked = "x", []
    for index in range(weights.layer_count("decoder")):
        layer, steps = f"decoder/layer_{index}", [f"steps_{part}_{index}" for part in PARTS]
        inputs |= dict.fromkeys(steps, "float32")
        x, queries = layers.before_audio(
            graph, x, layer, partial(attend, "text", index, shape="by_row")
        )
        asked.append(graph.node("Mul", queries, steps[0]))
        heard = graph.node("Mul", attend("audio", index, asked[-1], "by_audio"), steps[1])
        x = layers.after_audio(graph, x, heard, layer)
    hidden = graph.norm(x, "decoder/layer_norm")
    logits = graph.product(graph.node("Gather", hidden, "wanted"), PROJECTION)
    results = dict.fromkeys([logits, graph.node("Concat", *asked, axis=1), hidden], "float32")
    return graph.session(inputs, results | outputs, threads)


class Decoder:
    """A session's threads are fixed as it loads, so a lane that has the machine to itself needs a
    second one. That is slower while another program keeps a core busy, so both are timed."""

    def __init__(self, weights: Weights, is_int8: bool, cores: SpareCores) -> None:
        self._cores = cores
        self._threads = min(cores.total, _MOST_THREADS)
        self._sessions = cores.map(partial(_session, weights, is_int8), sorted({1, self._threads}))
        self.results = [output.name for output in self._sessions[0].get_outputs()[:3]]
        self._pace, self._steps = [0.0, 0.0], 0
        self.embed, self.positions = weights.rows(EMBEDDINGS), weights.read(POSITIONS)

    def run[T](self, step: Callable[[Any], T], work: int) -> T:
        """Gives `step` the session to use. Its time grows with `work`."""
        self._cores.stand_aside()
        if self._threads == 1 or self._cores.count < self._threads - 1:
            return step(self._sessions[0])
        self._steps += 1
        is_trial = self._steps % _TRY_THE_SLOWER_EVERY == 0
        chosen = int((self._pace[1] < self._pace[0]) != (is_trial and work == 1))
        started = time.perf_counter()
        result = step(self._sessions[chosen])
        if work == 1:
            self._pace[chosen] += _RECENT_SHARE * (
                time.perf_counter() - started - self._pace[chosen]
            )
        return result
