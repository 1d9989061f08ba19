"""How heard words are finally written: fillers in or out, and Chinese in one script."""

from dataclasses import replace
from itertools import accumulate, groupby, pairwise

from app.core.options import Options
from app.pipeline.heard import HeardWord
from app.text.chinese import in_script, script_for
from app.text.fillers import is_filler, without_fillers


def as_written(words: list[HeardWord], options: Options) -> list[HeardWord]:
    # A prompt with fillers in it is the way to ask OpenAI's API for them.
    keeps_fillers = options.verbatim or any(map(is_filler, options.prompt.split()))
    written: list[HeardWord] = []
    for language, group in groupby(words, lambda word: word.language):
        run = list(group)
        texts = [word.timed.text for word in run]
        if options.task == "transcribe" and language == "en" and not keeps_fillers:
            texts = without_fillers(texts)
        elif options.task == "transcribe" and language in ("zh", "yue"):
            whole = in_script("".join(texts), script_for(options, language))
            texts = [whole[a:b] for a, b in pairwise([0, *accumulate(map(len, texts))])]
        pairs = zip(run, texts, strict=True)
        written += [replace(word, timed=word.timed.respelled(text)) for word, text in pairs if text]
    return written
