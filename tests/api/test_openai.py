"""The real SDK, checking every reply against its own types."""

import math

import openai
import pysubs2
import pytest
from openai.types.audio import Transcription, TranscriptionVerbose, TranslationVerbose

from tests.api.calls import post
from tests.speech import SENTENCES, plain


@pytest.fixture
def sdk(server):
    with openai.OpenAI(base_url=f"{server.url}/v1", api_key="unused", max_retries=0) as sdk:
        yield sdk


@pytest.fixture
def create(sdk, sentence):
    def create(**fields):
        return sdk.audio.transcriptions.create(**{"file": sentence, "model": "whisper-1"} | fields)

    return create


def test_json_with_logprobs_keywords_and_languages(create):
    result = create(
        model="gpt-transcribe", include=["logprobs"], keywords=["garden"], languages=["en", "de"]
    )
    Transcription.model_validate(result.to_dict())
    assert plain(result.text) == plain(SENTENCES[3])
    assert [language.code for language in result.languages] == ["en"]
    assert result.usage.type == "duration" and 2 < result.usage.seconds < 6
    assert "".join(entry.token for entry in result.logprobs).strip() == result.text
    assert all(bytes(map(int, entry.bytes)).decode() == entry.token for entry in result.logprobs)
    assert 0.5 < math.exp(max(entry.logprob for entry in result.logprobs)) <= 1


def test_languages_bind_the_detection(create):
    assert [language.code for language in create(languages=["de"]).languages] == ["de"]


def test_verbose_json(create, clip):
    both = ["word", "segment"]
    result = create(file=clip, response_format="verbose_json", timestamp_granularities=both)
    TranscriptionVerbose.model_validate(result.to_dict())
    assert (result.task, result.language) == ("transcribe", "english")
    assert [segment.id for segment in result.segments] == [0, 1]
    assert "".join(segment.text for segment in result.segments) == " " + result.text
    assert all(segment.tokens and segment.avg_logprob < 0 for segment in result.segments)
    assert [word.word for word in result.words] == [w.strip(".,") for w in result.text.split()]
    assert all(0 <= word.start < word.end <= result.duration for word in result.words)


@pytest.mark.parametrize(
    ("asked", "given"),
    [({}, {"segments"}), ({"timestamp_granularities": ["word"]}, {"words"})],
)
def test_granularities_choose_the_lists(create, quiet, asked, given):
    result = create(file=quiet, response_format="verbose_json", **asked).to_dict()
    TranscriptionVerbose.model_validate(result)
    assert {"segments", "words"} & set(result) == given


def test_bare_formats(create):
    assert plain(create(response_format="text", temperature=0)) == plain(SENTENCES[3])
    for format in ("srt", "vtt"):
        cues = pysubs2.SSAFile.from_string(create(response_format=format))
        assert cues.format == format
        assert plain(" ".join(cue.plaintext for cue in cues)) == plain(SENTENCES[3])


def test_stream(create, clip):
    *deltas, done = create(file=clip, stream=True, include=["logprobs"])
    assert [delta.type for delta in deltas] == ["transcript.text.delta"] * 2
    assert done.type == "transcript.text.done"
    assert "".join(delta.delta for delta in deltas) == done.text
    assert plain(done.text) == plain(" ".join(SENTENCES[:2]))
    assert sum(len(delta.logprobs) for delta in deltas) == len(done.logprobs) > 20


@pytest.mark.filterwarnings("ignore::DeprecationWarning")  # OpenAI is retiring its own
def test_translation(sdk, sentence):
    result = sdk.audio.translations.create(
        file=sentence, model="whisper-1", response_format="verbose_json"
    )
    TranslationVerbose.model_validate(result.to_dict())
    assert (result.task, result.language) == ("translate", "english")
    assert "garden" in result.text


def test_models(sdk, create, quiet):
    assert [model.id for model in sdk.models.list()] == ["tiny"]
    assert sdk.models.retrieve("tiny").object == "model"
    for name in ("tiny", "gpt-4o-mini-transcribe-2025-12-15"):
        assert create(file=quiet, model=name).text == ""
    with pytest.raises(openai.NotFoundError, match="tiny"):
        create(file=quiet, model="large-v3")
    with pytest.raises(openai.NotFoundError):
        sdk.models.retrieve("large-v3")


def test_untuned_chunking_in_all_its_spellings(create, client, quiet):
    for strategy in ("auto", {"type": "server_vad", "threshold": 0.5}, None):
        assert create(file=quiet, chunking_strategy=strategy).text == ""
    as_json = '{"type": "server_vad", "prefix_padding_ms": 300}'
    assert post(client, "/v1/audio/transcriptions", quiet, chunking_strategy=as_json).is_success


@pytest.mark.parametrize(
    ("fields", "way_out"),
    [
        ({"known_speaker_names": ["Ann"]}, "diarized_json"),
        ({"timestamp_granularities": ["word"]}, "verbose_json"),
        ({"include": ["logprobs"], "response_format": "srt"}, "response_format=json"),
        ({"stream": True, "response_format": "srt"}, "response_format=json"),
        ({"chunking_strategy": {"type": "server_vad", "threshold": 0.9}}, "auto"),
        ({"languages": ["de"], "language": "en"}, "not both"),
        ({"file": ("a.mp3", b"%PDF-1.7")}, "PDF"),
    ],
)
def test_what_cannot_be_honoured_is_a_400_with_the_way_out(create, fields, way_out):
    with pytest.raises(openai.BadRequestError, match=way_out) as caught:
        create(**fields)
    assert caught.value.param == next(iter(fields))
    assert caught.value.request_id
