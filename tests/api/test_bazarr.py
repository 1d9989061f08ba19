"""The calls that Bazarr's provider makes, and those of whisper-asr-webservice's other clients."""

from importlib.metadata import version

import pysubs2
import pytest

from tests.api.calls import refusal
from tests.speech import SENTENCES, plain, silence, speak

AS_BAZARR = {"encode": "false", "video_file": "/films/A Film (1999).mkv"}


def raw(samples):
    return {"audio_file": (samples * 32767).astype("<i2").tobytes()}


def test_bazarr_gets_subtitles_on_the_films_clock(client):
    samples, spans = speak(SENTENCES[3:4], lead=40)
    query = AS_BAZARR | {"task": "transcribe", "language": "en", "output": "srt"}
    cues = pysubs2.SSAFile.from_string(client.post("/asr", params=query, files=raw(samples)).text)
    assert plain(" ".join(cue.plaintext for cue in cues)) == plain(SENTENCES[3])
    assert cues[0].start / 1000 == pytest.approx(spans[0][0], abs=0.2)


@pytest.mark.parametrize(
    ("spoken", "name", "code"), [(True, "english", "en"), (False, "unknown", "und")]
)
def test_detect_language(client, spoken, name, code):
    samples = speak(SENTENCES[:1], lead=40)[0] if spoken else silence(2)
    found = client.post("/detect-language", params=AS_BAZARR, files=raw(samples)).json()
    assert (found["detected_language"], found["language_code"]) == (name, code)
    assert (found["confidence"] > 0.5) == spoken


def test_other_outputs(client, sentence):
    def asr(**query):
        return client.post("/asr", params=query, files={"audio_file": sentence.read_bytes()})

    assert plain(asr().text) == plain(SENTENCES[3])
    result = asr(output="json", word_timestamps="true").json()
    (segment,) = result["segments"]
    assert result["language"] == "en"
    assert "".join(word["word"] for word in segment["words"]) == segment["text"]
    header, first, *_ = (line.split("\t") for line in asr(output="tsv").text.splitlines())
    assert header == ["start", "end", "text"]
    assert int(first[0]) == round(1000 * segment["start"])
    for name, value in [("diarize", "maybe"), ("output", "docx"), ("language", "xx"), ("a", "1")]:
        assert refusal(asr(**{name: value}), 400)["param"] == name


def test_its_test_connection_finds_a_version(client):
    assert client.get("/status").json()["version"] == version("saidwhen")
