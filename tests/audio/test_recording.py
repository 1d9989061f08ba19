import wave

import numpy as np
import pytest

from app.audio.recording import Recording, read_samples
from app.core.errors import InvalidMedia, InvalidOption, SaidwhenError, TooLarge
from tests.media import FORMATS, damage, encode, write_film
from tests.speech import RATE, SENTENCES, say, silence, speak, write


@pytest.fixture(scope="module")
def speech():
    return speak(SENTENCES[:4])[0]


def read(path, **options):
    with Recording(path, **options) as recording:
        return np.concatenate(list(recording.blocks())), recording


def found_at(samples, sentence):
    """When the sentence starts, by the likeness of loudness curves, which survive any codec."""

    def curve(audio):
        return np.sqrt((audio[: len(audio) // 80 * 80].reshape(-1, 80) ** 2).mean(axis=1))

    wanted = curve(say(sentence))
    stretches = np.lib.stride_tricks.sliding_window_view(
        curve(np.append(samples, silence(1))), len(wanted)
    )
    centred = stretches - stretches.mean(axis=1, keepdims=True)
    likeness = (
        centred
        @ (wanted - wanted.mean())
        / (centred.std(axis=1) + 1e-9)
        / wanted.std()
        / len(wanted)
    )
    assert likeness.max() > 0.8
    return likeness.argmax() * 80 / RATE


@pytest.mark.parametrize(("name", "codec", "rate"), FORMATS)
def test_every_format_keeps_the_time(tmp_path, speech, name, codec, rate):
    path = encode(tmp_path, speech, name, codec, rate).rename(tmp_path / "lying.jpg")
    samples, recording = read(path)
    assert found_at(samples, SENTENCES[3]) == pytest.approx(
        found_at(speech, SENTENCES[3]), abs=0.05
    )
    assert recording.damaged == []


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("cover.mp3", {"picture": "mjpeg"}),
        ("live.webm", {"picture": None, "live": "1"}),
        ("film.mp4", {}),
    ],
)
def test_pictures_and_missing_durations_do_not_matter(tmp_path, speech, name, options):
    samples = read_samples(write_film(tmp_path / name, [speech], 20, **options))
    assert found_at(samples, SENTENCES[0]) == pytest.approx(0.3, abs=0.03)


def test_tags_need_not_be_utf_8(tmp_path, speech):
    path = write(tmp_path / "a.wav", speech)
    path.write_bytes(path.read_bytes().replace(b"Lavf", b"\xe9\xff\xfe\xe0"))
    assert len(read_samples(path)) == len(speech)


@pytest.mark.parametrize("name", ["late.mp4", "late.mkv", "late.ts"])
def test_a_late_track_is_on_the_videos_clock(tmp_path, speech, name):
    samples, recording = read(write_film(tmp_path / name, [speech], 25, audio_delay=5))
    assert found_at(samples, SENTENCES[0]) == pytest.approx(5.3, abs=0.05)
    assert recording.damaged == []


def test_the_default_track_is_used_unless_another_is_chosen(tmp_path):
    tracks = [say(sentence) for sentence in SENTENCES[:2]]
    path = write_film(tmp_path / "film.mkv", tracks, 5, default_track=1)
    assert found_at(read(path)[0], SENTENCES[1]) < 0.05
    assert found_at(read(path, track=0)[0], SENTENCES[0]) < 0.05
    with pytest.raises(InvalidOption, match="2 audio track"):
        read(path, track=2)


@pytest.mark.parametrize("gains", [[1, -1], [0, 1], [0, 0, 1, 0, 0, 0], [1, -1, 0, 0, 0, 0]])
def test_no_channel_cancels_or_hides_another(tmp_path, speech, gains):
    samples = read_samples(write(tmp_path / "a.wav", np.outer(gains, speech)))
    assert samples.std() > 0.25 * speech.std()
    assert abs(np.corrcoef(samples, speech)[0, 1]) > 0.99


@pytest.mark.parametrize(
    ("suffix", "codec", "rates"),
    [
        ("mp3", "libmp3lame", (44100, 22050)),
        ("aac", "aac", (48000, 16000)),
        ("ts", "aac", (48000, 32000)),
        ("opus", "libopus", (48000, 16000)),
        ("ogg", "flac", (16000, 44100)),
    ],
)
def test_rate_and_channels_may_change_midway(tmp_path, suffix, codec, rates):
    first, second = speak(SENTENCES[:2])[0], speak(SENTENCES[2:4])[0]
    parts = [
        write(tmp_path / f"1.{suffix}", first, codec, rates[0]),
        write(tmp_path / f"2.{suffix}", [second, second], codec, rates[1]),
    ]
    (joined := tmp_path / "joined").write_bytes(b"".join(part.read_bytes() for part in parts))
    expected = len(first) / RATE + found_at(second, SENTENCES[3])
    # Each part brings its encoder's padding with it.
    assert found_at(read_samples(joined), SENTENCES[3]) == pytest.approx(expected, abs=0.2)


@pytest.mark.parametrize("fill", ["zeros", "noise"])
@pytest.mark.parametrize(
    ("name", "codec", "rate"),
    [f for f in FORMATS if f[0].endswith(("mp3", "aac", "m4a", "flac", "opus", "ts", "webm"))],
)
def test_damage_loses_only_its_own_span(tmp_path, speech, name, codec, rate, fill):
    path = encode(tmp_path, speech, name, codec, rate)
    expected = found_at(read_samples(path), SENTENCES[3])
    data = bytearray(path.read_bytes())
    at, size = len(data) * 3 // 10, len(data) // 20
    data[at : at + size] = bytes(size) if fill == "zeros" else np.random.default_rng(0).bytes(size)
    path.write_bytes(data)
    samples, recording = read(path)
    assert found_at(samples, SENTENCES[0]) == pytest.approx(0.3, abs=0.05)
    # Bare AAC has neither timestamps nor a constant bit rate, so its loss is an estimate.
    tolerance = 0.15 if name == "a.aac" else 0.06
    assert found_at(samples, SENTENCES[3]) == pytest.approx(expected, abs=tolerance)
    assert recording.damaged
    assert all(3 < span.start < span.end < 11 for span in recording.damaged)


def test_samples_that_are_not_numbers_are_silence(tmp_path, speech):
    broken = speech.copy()
    broken[100:110] = [np.nan, np.inf] * 5
    assert np.isfinite(read_samples(write(tmp_path / "a.wav", broken, "pcm_f32le"))).all()


@pytest.mark.parametrize("size", [0, 0x7FFFFFFF, 0xFFFFFFFF])
def test_a_wav_written_to_a_pipe_has_no_true_size(tmp_path, speech, size):
    data = bytearray(write(tmp_path / "a.wav", speech).read_bytes())
    at = data.index(b"data") + 4
    data[4:8] = data[at : at + 4] = size.to_bytes(4, "little")
    (tmp_path / "a.wav").write_bytes(data)
    assert len(read(tmp_path / "a.wav", max_seconds=60)[0]) == len(speech)


def test_amr_keeps_the_time_of_frames_that_mark_silence(tmp_path):
    voiced, silent = b"\x3c" + bytes(31), b"\x7c"  # 20 ms each: 12.2 kbit/s, and no data
    (path := tmp_path / "a.amr").write_bytes(b"#!AMR\n" + voiced * 50 + silent * 100 + voiced * 50)
    _, recording = read(path)
    assert recording.duration == pytest.approx(4, abs=0.02)
    assert recording.damaged == []


def test_headerless_pcm(tmp_path, speech):
    (path := tmp_path / "raw").write_bytes((speech * 32768).astype("<i2").tobytes())
    assert np.allclose(read(path, raw_pcm=True)[0], speech, atol=1e-4)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (b"%PDF-1.7\n" + bytes(500), "PDF"),
        (b"Dear diary,\n" * 50, "not audio"),
        (b"ffconcat version 1.0\nfile real.wav\n", "playlist"),
        (b"#EXTM3U\n#EXT-X-TARGETDURATION:9\n#EXTINF:9,\nreal.wav\n#EXT-X-ENDLIST\n", "playlist"),
    ],
)
def test_what_is_not_media_is_refused_by_name(tmp_path, monkeypatch, speech, content, cause):
    write(tmp_path / "real.wav", speech)
    monkeypatch.chdir(tmp_path)
    (path := tmp_path / "list.m3u8").write_bytes(content)
    with pytest.raises(InvalidMedia, match=cause):
        read(path)


def test_a_video_with_no_audio_is_refused(tmp_path):
    with pytest.raises(InvalidMedia, match="no audio track"):
        read(write_film(tmp_path / "mute.mp4", [], 2))


@pytest.mark.parametrize(
    ("channels", "rate", "cause"), [(40, 16000, "40 channels"), (1, 100, "100 Hz")]
)
def test_shapes_past_the_limits_are_refused(tmp_path, channels, rate, cause):
    with wave.open(str(path := tmp_path / "a.wav"), "wb") as file:
        file.setparams((channels, 2, rate, 0, "NONE", ""))
        file.writeframes(bytes(8000))
    with pytest.raises(InvalidMedia, match=cause):
        read(path)


def test_length_is_limited_with_or_without_a_header(tmp_path, speech):
    with pytest.raises(TooLarge):
        Recording(write(tmp_path / "a.wav", speech), max_seconds=5)
    with pytest.raises(TooLarge):
        read(write_film(tmp_path / "live.webm", [speech], 0, picture=None, live="1"), max_seconds=5)


@pytest.mark.parametrize(("name", "codec", "rate"), FORMATS)
def test_any_damage_gives_samples_or_a_refusal(tmp_path, name, codec, rate):
    original = encode(tmp_path, say(SENTENCES[0]), name, codec, rate).read_bytes()
    random, readable = np.random.default_rng(0), 0
    for _ in range(20):
        (path := tmp_path / "damaged").write_bytes(damage(original, random))
        try:
            samples, _ = read(path, max_seconds=3600)
        except SaidwhenError:
            continue
        assert np.isfinite(samples).all()
        readable += 1
    assert readable


@pytest.mark.parametrize("between", [b"", b"LIST\x04\0\0\0INFO"])
def test_wavs_end_to_end_are_one_recording(tmp_path, speech, between):
    first = encode(tmp_path, speech, "a.wav", "pcm_s16le", RATE).read_bytes()
    second = encode(tmp_path, speech, "b.wav", "pcm_u8", 8000).read_bytes()
    (path := tmp_path / "joined.wav").write_bytes(first + between + second + first)
    samples, recording = read(path)
    assert len(samples) == pytest.approx(3 * len(speech), abs=50)
    assert np.allclose(samples[-len(speech) :], speech, atol=1e-3) and not recording.damaged


@pytest.mark.parametrize("stated", [0, 44, 64_000])
def test_a_wav_whose_header_was_never_updated_is_whole(tmp_path, speech, stated):
    data = encode(tmp_path, speech, "a.wav", "pcm_s16le", RATE).read_bytes()
    at = data.index(b"data") + 4
    (path := tmp_path / "b.wav").write_bytes(
        data[:at] + stated.to_bytes(4, "little") + data[at + 4 :]
    )
    samples, recording = read(path)
    assert len(samples) == len(speech)
    assert recording.claimed_seconds == pytest.approx(len(speech) / RATE, abs=0.01)


@pytest.mark.parametrize("tail", [b"id3 \0\x10\0\0" + b"a" * 4096, b"ID3\x03" + b"a" * 4096])
def test_tags_after_a_wavs_audio_are_not_sound(tmp_path, speech, tail):
    data = encode(tmp_path, speech, "a.wav", "pcm_s16le", RATE).read_bytes()
    (path := tmp_path / "b.wav").write_bytes(data + tail)
    assert len(read(path)[0]) == len(speech)
