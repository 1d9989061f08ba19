"""What a user does on the page."""

from playwright.sync_api import expect


def finished(page):
    expect(page.get_by_role("button", name="SRT")).to_be_enabled()


def give(page, path):
    page.set_input_files("#file", path)
    finished(page)


def download(page, format):
    with page.expect_download() as started:
        page.get_by_role("button", name=format.upper(), exact=True).click()
    assert started.value.suggested_filename.endswith(f".{format}")
    return started.value.path().read_text()


def wait_for_sound(page):
    page.evaluate("""async () => {
      const { player } = await import("./static/deck.js");
      while (!player.buffer) await new Promise(requestAnimationFrame);
    }""")
