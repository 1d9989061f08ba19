"""Speech that Whisper leaves out, misplaces or translates when it is left to itself. With base."""

import numpy as np
import pytest

from app.calibration.scenes import telephone
from tests.invariants import check_invariants
from tests.pipeline.test_field_reports import errors, espeak
from tests.speech import RATE, SENTENCES, plain, say, silence, speak, write

SPANISH = (
    "Buenos días a todos. Hoy vamos a hablar de la historia de nuestra ciudad. "
    "Durante muchos años, la gente trabajaba en el campo y vivía cerca del río. "
    "Después llegaron las fábricas, y todo cambió muy rápido."
)


@pytest.fixture
def hear(transcribe_with_base, tmp_path):
    return lambda samples, text=None, **options: transcribe_with_base(
        write(tmp_path / "a.wav", samples, "pcm_f32le"), text, **options
    )


def each_word_is_in_its_sentence(transcript, sentences, spans):
    words = iter(check_invariants(transcript))
    for sentence, (start, end) in zip(sentences, spans, strict=True):
        for _, word in zip(sentence.split(), words, strict=False):
            assert start - 0.15 < word.start and word.end < end + 0.15, word


def whispered(samples):
    """Noise in the shape of the speech's spectrum, with no pitch."""
    size, hop, random = 512, 128, np.random.default_rng(0)
    window, out = np.hanning(size), np.zeros(len(samples))
    for at in range(0, len(samples) - size, hop):
        cepstrum = np.fft.irfft(np.log(abs(np.fft.rfft(samples[at : at + size] * window)) + 1e-7))
        cepstrum[30:-29] = 0
        noise = np.fft.rfft(random.normal(size=size)) * np.exp(np.fft.rfft(cepstrum).real)
        out[at : at + size] += np.fft.irfft(noise) * window
    return out * 10 ** (-47 / 20) / out.std()


def test_a_quiet_far_side(hear):
    samples, spans = speak(SENTENCES[:5], pause=0.6)
    for start, end in spans[1::2]:
        turn = slice(round(start * RATE), round(end * RATE))
        samples[turn] = 0.07 * telephone(samples[turn])
    transcript = hear(samples)
    assert errors(transcript, SENTENCES[:5]) <= 1 and not transcript.missed
    each_word_is_in_its_sentence(transcript, SENTENCES[:5], spans)


def test_whispers(hear):
    assert errors(hear(whispered(speak(SENTENCES[:3], pause=1.2)[0])), SENTENCES[:3]) <= 2


def test_speech_that_the_prompt_already_holds(hear):
    sentences = SENTENCES[2:6]
    samples, spans = speak(sentences, pause=0.8)
    transcript = hear(samples, prompt=" ".join(sentences[:2]))
    assert errors(transcript, sentences) == 0
    each_word_is_in_its_sentence(transcript, sentences, spans)


@pytest.mark.parametrize("aligning", [False, True])
def test_a_phrase_said_twelve_times(hear, aligning):
    phrases = ["We will never give it up."] * 12
    samples, spans = speak(phrases, pause=0.35)
    transcript = hear(samples, " ".join(phrases) if aligning else None)
    assert errors(transcript, phrases) == 0
    each_word_is_in_its_sentence(transcript, phrases, spans)


@pytest.mark.parametrize("before", [1, 5], ids=["a short opening", "inside a later window"])
def test_each_passage_is_written_in_its_own_language(hear, tmp_path, before):
    opening = speak(SENTENCES[:before])[0]
    spanish = np.tile(espeak(tmp_path, "es", SPANISH), 2)
    transcript = hear(np.concatenate([opening, spanish, silence(0.5), say(SENTENCES[7])]))
    edges = len(opening) / RATE, (len(opening) + len(spanish)) / RATE
    for segment in transcript.segments:
        is_spanish = edges[0] - 0.2 < segment.start < edges[1]
        assert segment.language == ("es" if is_spanish else "en"), segment.text
    assert plain(transcript.text)[:12] == plain(SENTENCES[0])[:12]
    assert "historia" in plain(transcript.text)
    assert transcript.language == "es" and 0.4 < transcript.language_probability < 0.9


def test_the_language_of_a_file_is_sampled_beyond_its_opening(client, tmp_path):
    spanish = np.tile(espeak(tmp_path, "es", SPANISH), 4)
    path = write(tmp_path / "a.wav", np.append(speak(SENTENCES[:3])[0], spanish))
    reply = client.post("/detect-language", files={"audio_file": path.read_bytes()}).json()
    assert reply["language_code"] == "es" and reply["confidence"] < 0.95


@pytest.mark.parametrize(("language", "written"), [("zh-CN", "这个问题"), ("zh-TW", "這個問題")])
def test_chinese_is_in_the_script_asked_for(transcribe_with_base, tmp_path, language, written):
    samples = espeak(tmp_path, "cmn-latn-pinyin", "zhe4 ge5 wen4 ti2 hen3 zhong4 yao4.")
    path = write(tmp_path / "a.wav", samples)
    text = transcribe_with_base(path, language=language, vad=False, token_times=True).text
    other = {"这个问题": "這個問題", "這個問題": "这个问题"}[written]
    assert set(text) & set(written) and not set(text) & set(other)


@pytest.fixture(scope="module")
def hesitant():
    """A sentence with a long "uh" in it, and when that is."""
    vowel = say("Uh.")
    middle = vowel[len(vowel) // 4 :][: RATE // 20]
    period = 40 + int(np.correlate(middle, middle, "full")[len(middle) + 39 :][:160].argmax())
    held = np.concatenate([vowel[: len(vowel) // 4], np.tile(middle[:period], 9000 // period)])
    held *= np.linspace(1, 0.5, len(held))
    before = speak(["We should talk about the money when"], pause=0.08)[0]
    samples = np.concatenate([before, held, silence(0.15), speak(["the meeting is over."])[0]])
    return samples, len(before) / RATE, (len(before) + len(held)) / RATE


def test_verbatim_keeps_a_filler_with_its_times(hear, hesitant):
    samples, start, end = hesitant
    [filler] = [
        word
        for word in check_invariants(hear(samples, verbatim=True))
        if plain(word.word)[0] in ("uh", "um")
    ]
    assert (filler.start, filler.end) == pytest.approx((start, end), abs=0.15)


def test_no_word_swallows_a_filler_that_is_left_out(hear, hesitant):
    samples, start, end = hesitant
    transcript = hear(samples)
    assert errors(transcript, SENTENCES[7:8]) == 0 and not transcript.missed
    assert all(w.end < start + 0.15 or w.start > end - 0.15 for w in check_invariants(transcript))


def test_verbatim_finds_no_fillers_in_clean_reading(hear):
    assert errors(hear(speak(SENTENCES[:6])[0], verbatim=True), SENTENCES[:6]) == 0


def test_edges_beside_a_pause_are_tight_and_keep_a_weak_hiss(hear):
    phrases = ["Five fresh fish.", "Seven of us.", "Think of both.", "Take the book.", "Be safe."]
    samples, spans = speak(phrases)
    segments = hear(samples, " ".join(phrases)).segments
    outward = (np.array([(it.start, it.end) for it in segments]) - spans) * [-1, 1]
    assert abs(outward).mean() < 0.02 and outward.min() > -0.04
