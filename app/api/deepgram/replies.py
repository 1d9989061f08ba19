"""Words and results in Deepgram's shapes."""

from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from itertools import groupby
from statistics import fmean
from typing import Any
from uuid import NAMESPACE_OID, uuid4, uuid5

from app.api.deepgram.query import ListenQuery
from app.core.transcript import Segment, Transcript, Word
from app.formats.names import speakers_of
from app.text.punctuation import bare
from app.text.scripts import joined

type Json = dict[str, Any]


def alternative(
    text: str, words: Sequence[Word], speakers: Mapping[str | None, int] | None = None
) -> Json:
    def spelled(word: Word) -> Json:
        times = {"start": word.start, "end": word.end, "confidence": word.probability}
        speaker = {"speaker": speakers[word.speaker]} if speakers else {}
        return {"word": bare(word.word).lower(), **times, "punctuated_word": word.word, **speaker}

    confidence = round(fmean(word.probability for word in words), 4) if words else 0.0
    return {
        "transcript": text.strip(),
        "confidence": confidence,
        "words": list(map(spelled, words)),
    }


def model_facts(name: str) -> tuple[str, Json]:
    return str(uuid5(NAMESPACE_OID, name)), {"name": name, "version": "", "arch": "saidwhen"}


def metadata(request_id: str, sha256: str, duration: float, channels: int) -> Json:
    created = datetime.now(UTC).isoformat(timespec="milliseconds")
    facts = {"request_id": request_id, "sha256": sha256, "created": created}
    return {"transaction_key": "deprecated", **facts, "duration": duration, "channels": channels}


def _paragraphs(segments: list[Segment], speakers: Mapping[str | None, int]) -> Json:
    paragraphs: list[Json] = []
    for speaker, group in groupby(segments, lambda segment: segment.speaker):
        run = list(group)
        paragraphs.append(
            {
                "sentences": [it.model_dump(include={"text", "start", "end"}) for it in run],
                "num_words": sum(len(it.words) for it in run),
                "start": run[0].start,
                "end": run[-1].end,
                **({"speaker": speakers[speaker]} if speakers else {}),
            }
        )
    texts = (joined(sentence["text"] for sentence in it["sentences"]) for it in paragraphs)
    return {"transcript": "\n\n".join(texts), "paragraphs": paragraphs}


def prerecorded(transcript: Transcript, query: ListenQuery, request_id: str, sha256: str) -> Json:
    segments = transcript.segments
    labels = speakers_of(transcript)
    speakers: dict[str | None, int] = {label: number for number, label in enumerate(labels)}
    channels = []
    for number in range(transcript.channels or 1):
        own = [it for it in segments if (it.channel or 0) == number]
        best = alternative(
            joined(it.text for it in own), [w for it in own for w in it.words], speakers
        )
        best |= {"paragraphs": _paragraphs(own, speakers)} if query.paragraphs else {}
        language = {
            "detected_language": transcript.language,
            "language_confidence": transcript.language_probability,
        }
        channels.append({"alternatives": [best], **(language if transcript.language else {})})
    results: Json = {"channels": channels}
    if query.utterances:
        results["utterances"] = [
            {"id": str(uuid4()), "start": it.start, "end": it.end, "channel": it.channel or 0}
            | alternative(it.text, it.words, speakers)
            | ({"speaker": speakers[it.speaker]} if speakers else {})
            for it in segments
        ]
    id, facts = model_facts(transcript.model)
    about = metadata(request_id, sha256, transcript.duration, len(channels))
    return {"metadata": about | {"models": [id], "model_info": {id: facts}}, "results": results}
