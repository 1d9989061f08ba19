import json
import re

import pytest
from playwright.sync_api import expect

from tests.formats.helpers import read_back
from tests.invariants import check_invariants
from tests.page.actions import download, finished, give, wait_for_sound
from tests.server import run_server
from tests.speech import SENTENCES


def test_a_dropped_file_is_transcribed_and_downloads_in_every_format(page, clip):
    files = page.evaluate_handle(
        """(hex) => {
          const bytes = Uint8Array.from(hex.match(/../g), (pair) => parseInt(pair, 16));
          const transfer = new DataTransfer();
          transfer.items.add(new File([bytes], "<b>clip.wav"));
          return transfer;
        }""",
        clip.read_bytes().hex(),
    )
    page.dispatch_event("body", "drop", {"dataTransfer": files})
    finished(page)
    expect(page.locator("#file-name")).to_have_text("<b>clip.wav")
    words = check_invariants(json.loads(download(page, "json")))
    assert page.locator(".word").all_inner_texts() == [word.word for word in words]
    for format in ("srt", "vtt", "ass", "txt", "tsv"):
        assert "small bottle" in download(page, format)
    page.select_option("#cues", "word")
    assert len(read_back(download(page, "srt"))) == len(words)


def test_a_click_plays_exactly_that_word(page, clip):
    give(page, clip)
    words = check_invariants(json.loads(download(page, "json")))
    wait_for_sound(page)
    page.locator(".word").nth(4).click()
    assert page.evaluate("played") == pytest.approx([words[4].start, words[4].end])
    expect(page.locator("#play")).to_have_accessible_name("Play")
    expect(page.locator(".word.lit")).to_have_text(words[4].word)


def test_it_works_from_the_keyboard_and_the_light_follows_the_sound(page, clip):
    give(page, clip)
    wait_for_sound(page)
    for key in ("ArrowDown", "ArrowRight"):
        page.keyboard.press(key)
    expect(page.locator(".word.lit")).to_have_text("brother")
    expect(page.locator(".word.lit")).to_be_focused()
    page.evaluate("""() => {
      window.lit = new Set();
      new MutationObserver(() => lit.add(document.querySelector(".word.lit")?.textContent))
        .observe(transcript, { subtree: true, attributeFilter: ["class"] });
    }""")
    page.keyboard.press("Space")
    expect(page.locator("#now")).to_have_text(re.compile("0:0[7-9]"))
    assert set(page.evaluate("[...lit]")) & set(SENTENCES[1].split()[2:])


def test_aligned_text_stays_text_and_its_doubts_and_gaps_are_marked(page, clip):
    unspoken = "<img src=x onerror=alert(1)> was never spoken by anyone at all."
    page.get_by_label("Align a text").check()
    page.get_by_label("Text to align").fill(f"{SENTENCES[0]} {SENTENCES[1]} {unspoken}")
    give(page, clip)
    expect(page.locator("#transcript")).to_contain_text(unspoken)
    expect(page.locator("#transcript img")).to_have_count(0)
    expect(page.locator(".unspoken").last).to_have_text("all.")

    page.get_by_label("Text to align").fill(" ".join(SENTENCES[:2]).replace("apples", "anvils"))
    page.get_by_role("button", name="Align", exact=True).click()
    expect(page.locator(".doubtful", has_text="anvils")).to_be_visible()
    page.locator("#doubts").click()
    expect(page.locator(".doubtful.lit")).to_be_visible()


def test_pasted_subtitles_download_with_their_own_cues(page, clip):
    page.get_by_label("Align a text").check()
    page.get_by_label("Text to align").fill(
        "1\n00:01:00,000 --> 00:01:01,000\nThe weather\n\n"
        "2\n00:01:01,000 --> 00:01:02,000\nis very nice"
    )
    give(page, clip)
    assert [cue.text for cue in read_back(download(page, "srt"))] == ["The weather", "is very nice"]


def test_the_microphone_shows_live_words_and_its_recording_is_not_lost(page):
    page.get_by_role("button", name="Record").click()
    expect(page.locator(".unsettled").last).not_to_be_empty()
    expect(page.locator(".settled").first).to_contain_text(re.compile("weather|nice|market", re.I))
    page.locator("#record").click()
    finished(page)
    expect(page.locator("#transcript")).to_contain_text(re.compile("weather|nice|market", re.I))
    expect(page.locator("#facts")).not_to_contain_text("damaged")
    with page.expect_event("dialog") as warning:
        page.evaluate("setTimeout(() => location.reload())")
    warning.value.dismiss()
    with page.expect_download() as saved:
        page.get_by_role("button", name="Save").click()
    assert saved.value.path().stat().st_size > 5000


def test_a_bad_file_shows_the_servers_reason(page, client):
    reason = client.post("/transcribe", files={"file": b"not sound"}).json()["error"]["message"]
    page.set_input_files(
        "#file", {"name": "a.mp3", "mimeType": "audio/mpeg", "buffer": b"not sound"}
    )
    expect(page.get_by_role("alert")).to_have_text(reason)


def test_it_fits_a_phone_and_follows_the_colour_scheme(page, clip):
    page.set_viewport_size({"width": 340, "height": 700})
    give(page, clip)
    assert page.evaluate("document.documentElement.scrollWidth") == 340
    light = page.evaluate("getComputedStyle(document.body).backgroundColor")
    page.emulate_media(color_scheme="dark")
    expect(page.locator("body")).not_to_have_css("background-color", light)


def test_a_call_that_left_with_the_old_key_does_not_ask_again(page, clip, tmp_path):
    with run_server(tmp_path, env={"SAIDWHEN_API_KEYS": "open-sesame"}) as locked:
        page.goto(locked.url)
        page.locator("#key").fill("open-sesame")
        # Both in one turn of the page's event loop, so that the call leaves before `close` comes.
        models = page.evaluate(
            """async () => {
                const { listModels } = await import("./static/api.js");
                document.getElementById("key-dialog").close("given");
                return Promise.race([listModels(), new Promise((end) => setTimeout(end, 5000))]);
            }"""
        )
        assert models == ["tiny"]
        expect(page.get_by_role("dialog")).to_be_hidden()


def test_a_key_is_asked_for_when_one_is_needed(page, clip, tmp_path):
    with run_server(tmp_path, env={"SAIDWHEN_API_KEYS": "open-sesame"}) as locked:
        page.goto(locked.url)
        for key, note in (("wrong", "kept in this tab"), ("open-sesame", "refused")):
            expect(page.get_by_role("dialog")).to_contain_text(note)
            page.locator("#key").fill(key)
            page.keyboard.press("Enter")
        give(page, clip)
        assert "weather" in download(page, "srt")
