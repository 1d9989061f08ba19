"""Corrections, speakers and texts."""

import json

from playwright.sync_api import expect

from tests.formats.helpers import read_back
from tests.page.actions import download, finished, give, wait_for_sound
from tests.speech import SENTENCES, speak, write

SRT = "1\n0:1:0,0 --> 0:1:1,0\n<i>The weather is</i> very nice\n\n"
SRT += "2\n0:1:2,0 --> 0:1:3,0\ntoday, so we will walk"


def retype(page, locator, text):
    locator.dblclick()
    page.keyboard.press("Control+a")
    page.keyboard.type(text)
    page.keyboard.press("Enter")


def text_file(name, text, encoding="utf-8"):
    return {"name": name, "mimeType": "text/plain", "buffer": text.encode(encoding)}


def test_a_correction_keeps_its_times_is_in_every_download_and_can_be_undone(page, clip):
    give(page, clip)
    before = json.loads(download(page, "json"))
    retype(page, page.locator(".word").nth(1), "<b>climate")
    after = json.loads(download(page, "json"))
    old, new = (result["segments"][0]["words"][1] for result in (before, after))
    assert (new["word"], new["start"], new["end"]) == ("<b>climate", old["start"], old["end"])
    assert after["text"] == before["text"].replace("weather", "<b>climate")
    assert all(
        "climate is" in download(page, format)
        for format in ("srt", "vtt", "ass", "ttml", "txt", "tsv")
    )
    page.keyboard.press("Control+z")
    assert json.loads(download(page, "json")) == before


def test_speakers_have_colours_and_names(page, tmp_path):
    page.get_by_label("Speakers").check()
    give(page, write(tmp_path / "a.wav", speak(SENTENCES[2:6], voices=(0, 1))[0]))
    labels = page.locator(".speaker")
    retype(page, labels.nth(1), "Bob")
    expect(labels).to_have_text(["A", "Bob", "A", "Bob"])
    assert (
        len(set(labels.evaluate_all("(all) => all.map((it) => getComputedStyle(it).color)"))) == 2
    )
    assert "<v Bob>" in download(page, "vtt") and " Bob " in download(page, "rttm")


def test_retimed_subtitles_download_at_once_with_their_corrections(page, clip):
    page.set_input_files("#file", text_file("a.srt", SRT, "utf-16"))
    give(page, clip)
    retype(page, page.locator(".word").nth(2), "was")
    calls = []
    page.on("request", lambda request: calls.append(request.url.rpartition("/")[2]))
    assert "<i>The weather was</i> very nice" in download(page, "srt")
    assert len(read_back(download(page, "vtt"))) == 2 and "align" not in calls


def test_a_new_text_replaces_the_result_or_marks_it_stale(page, clip):
    give(page, clip)
    page.set_input_files("#file", text_file("script.md", f"# Title\n\n{SENTENCES[0]}"))
    expect(page.locator("#facts")).to_contain_text("100% of the text found")
    expect(page.locator("#file-name")).to_have_text(clip.name)
    assert "brother" not in download(page, "srt")
    page.get_by_label("Text to align").fill(SENTENCES[1])
    expect(page.locator("#notice")).to_contain_text("stale")


def test_a_text_that_does_not_match_says_so(page, clip):
    page.set_input_files("#text-file", text_file("notes", " ".join(SENTENCES[7:9])))
    give(page, clip)
    expect(page.locator("#facts")).to_contain_text("% of the text found")
    page.locator("#unspoken").click(click_count=2)
    expect(page.locator(".unspoken").nth(1)).to_contain_class("shown")
    page.get_by_role("button", name="SRT").click()
    expect(page.get_by_role("alert")).to_contain_text("not seem to be this recording's")


def test_keys_start_from_the_lit_word(page, clip):
    give(page, clip)
    wait_for_sound(page)
    words = page.locator(".word")
    words.first.click()
    page.locator("#seek").fill("4.5")
    page.locator("#play").focus()
    page.keyboard.press("ArrowRight")
    expect(page.locator(".segment").nth(1).locator(".lit")).to_be_focused()


def test_more_options_reach_the_server(page, clip):
    page.get_by_text("More options").click()
    page.get_by_label("Each channel by itself").check()
    page.get_by_label("Keywords").fill("market, apples")
    page.set_input_files("#file", clip)
    finished(page)
    retype(page, page.locator(".speaker"), "Ann")
    assert download(page, "txt").startswith("Ann:\n")
