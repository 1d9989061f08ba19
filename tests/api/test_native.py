import pysubs2
import pytest

from app.core.options import Options
from app.formats import MEDIA_TYPES, FormatOptions
from tests.api.calls import FILE_HEAD, MULTIPART, events, post, refusal
from tests.invariants import check_invariants
from tests.speech import SENTENCES, plain


def test_transcribe_gives_words_with_times(client, clip):
    response = post(client, "/transcribe", clip)
    words = check_invariants(response.json())
    assert plain(" ".join(word.word for word in words)) == plain(" ".join(SENTENCES[:2]))
    assert (response.json()["language"], response.json()["model"]) == ("en", "tiny")
    timings = dict(stage.split(";dur=") for stage in response.headers["server-timing"].split(", "))
    assert {"upload", "decode", "queue", "encode", "align", "format", "total"} <= set(timings)
    assert float(timings["total"]) >= float(timings["encode"]) > 0


def test_a_stream_has_progress_and_the_segments_of_its_result(client, long_clip):
    response = post(client, "/transcribe", long_clip, stream="true")
    assert response.headers["content-type"].startswith("text/event-stream")
    *early, (last, result) = events(response.iter_lines())
    assert last == "done" and check_invariants(result)
    assert [data for name, data in early if name == "segment"] == result["segments"]
    done = [data["seconds_done"] for name, data in early if name == "progress"]
    assert done == sorted(done) and done[0] == 0 and len(done) > 2


def test_convert_gives_what_transcribe_would_have(client, sentence):
    saved = post(client, "/transcribe", sentence).content
    for format, media_type in MEDIA_TYPES.items() - {("rttm", MEDIA_TYPES["rttm"])}:
        converted = post(client, "/convert", saved, format=format, max_line_width=20)
        assert converted.headers["content-type"] == media_type
        assert "garden" in converted.text
    direct = post(client, "/transcribe", sentence, format="srt", max_line_width=20)
    assert direct.text == post(client, "/convert", saved, format="srt", max_line_width=20).text
    assert refusal(post(client, "/convert", sentence, format="srt"), 400)["param"] == "file"


def test_token_cues_need_no_other_option(client, sentence):
    reply = post(client, "/transcribe", sentence, format="srt", cue_level="token")
    assert len(pysubs2.SSAFile.from_string(reply.text)) >= len(SENTENCES[3].split())


def test_align_takes_text_as_a_field_or_a_saved_file(client, sentence):
    text = "The CHILDREN played in the garden,\nuntil it was dark!"
    as_field = post(client, "/align", sentence, text=text).json()
    assert [word.word for word in check_invariants(as_field)] == text.split()
    saved = (text + "\n\n").replace("\n", "\r\n").encode("utf-8-sig")
    files = {"text": ("a.txt", saved), "file": sentence.read_bytes()}
    assert client.post("/align", files=files).json() == as_field
    files["text"] = ("a.txt", sentence.read_bytes()[:9999])
    assert "UTF-8" in refusal(client.post("/align", files=files), 400)["message"]
    assert refusal(post(client, "/align", sentence), 400)["param"] == "text"
    assert refusal(post(client, "/align", sentence, text=""), 400)["param"] == "text"


def test_align_retimes_subtitles(client, sentence):
    lines = ["The children played", "in the garden until it was dark."]
    srt = "".join(
        f"{n}\n00:01:0{n},000 --> 00:01:0{n},900\n{s}\n\n" for n, s in enumerate(lines, 1)
    )
    cues = pysubs2.SSAFile.from_string(
        post(client, "/align", sentence, text=srt, format="srt").text
    )
    assert [cue.plaintext for cue in cues] == lines
    assert cues[0].start < 600 < cues[1].start < 2500


@pytest.mark.parametrize(
    "fields",
    [
        {"beam_size": "many"},
        {"language": "klingon"},
        {"temperature": "nan"},
        {"format": "docx"},
        {"langauge": "en"},
        {"language": ["en", "de"]},
        {"prompt": "Café".encode("cp1252")},
        {"track": "3"},
        {"format": "srt", "stream": "true"},
        {"track": "3", "stream": "true"},
    ],
)
def test_a_bad_option_is_named(client, quiet, fields):
    name = next(iter(fields))
    error = refusal(post(client, "/transcribe", quiet, **fields), 400)
    assert error["param"] == name and name in error["message"]


def test_blank_fields_are_absent_and_lists_come_either_way(client, quiet):
    fields = {"beam_size": "", "language": "", "keywords": ["a", "b"], "languages[]": ["en", "de"]}
    assert post(client, "/transcribe", quiet, **fields).json()["segments"] == []


@pytest.mark.parametrize("stream", ["false", "true"])
@pytest.mark.parametrize(("data", "cause"), [(b"", "empty"), (b"%PDF-1.7 ...", "PDF")])
def test_a_file_that_is_not_audio_is_a_400(client, data, cause, stream):
    assert cause in refusal(post(client, "/transcribe", data, stream=stream), 400)["message"]


def test_a_request_cannot_name_a_model_or_path(client, quiet):
    assert "tiny" in refusal(post(client, "/transcribe", quiet, model=str(quiet)), 404)["message"]
    refusal(client.post("/transcribe", files={"file": (None, str(quiet))}), 400)


def test_a_body_that_is_not_one_whole_upload_is_refused(client, quiet):
    audio, form = quiet.read_bytes(), {"content-type": MULTIPART}
    for cause, request in [
        ("multipart", {"json": {"file": "a.wav"}}),
        ("multipart", {"content": audio, "headers": form}),
        ("cut short", {"content": FILE_HEAD + audio, "headers": form}),
        ("-F file=@", {"files": {"audio": audio}}),
        ("-F file=@", {"files": {"audio": audio * 10}}),
        ("one file", {"files": [("file", audio), ("file", audio)]}),
    ]:
        assert cause in refusal(client.post("/transcribe", **request), 400)["message"]
    refusal(client.get("/transcribe"), 405)
    refusal(client.get("/nothing"), 404)


def test_openapi_describes_every_option(client):
    operation = client.get("/openapi.json").json()["paths"]["/transcribe"]["post"]
    fields = operation["requestBody"]["content"]["multipart/form-data"]["schema"]["properties"]
    assert {"file", *Options.model_fields, *FormatOptions.model_fields} < set(fields)
    assert all(field["description"] for field in fields.values())
    result = operation["responses"]["200"]["content"]["application/json"]["schema"]
    assert result["$ref"].endswith("/Transcript")
