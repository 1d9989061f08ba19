"""The page's main path in Firefox. Playwright cannot drive a stock one, so Selenium does."""

import shutil

import pytest
from selenium import webdriver
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.common.by import By
from selenium.webdriver.support.wait import WebDriverWait

from tests.page.conftest import LISTEN
from tests.speech import SENTENCES, plain

FIREFOX = shutil.which("firefox-esr") or shutil.which("firefox")
DRIVER = shutil.which("geckodriver")
pytestmark = [
    pytest.mark.skipif(not (FIREFOX and DRIVER), reason="needs Firefox and geckodriver"),
    # Selenium leaves geckodriver's last reply unclosed.
    pytest.mark.filterwarnings("ignore:Implicitly cleaning up <HTTPError:ResourceWarning"),
]


@pytest.fixture
def firefox(server, tmp_path):
    options = webdriver.FirefoxOptions()
    options.binary_location = FIREFOX
    options.add_argument("-headless")
    options.preferences.update(
        {
            "browser.download.folderList": 2,  # the one named here
            "browser.download.dir": str(tmp_path),
            "media.navigator.streams.fake": True,  # a microphone that gives a tone
            "media.navigator.permission.disabled": True,
        }
    )
    with webdriver.Firefox(options, webdriver.FirefoxService(DRIVER)) as browser:
        browser.implicitly_wait(40)
        browser.get(server.url)
        browser.execute_script(LISTEN)
        yield browser


def wait(browser, condition):
    return WebDriverWait(browser, 40, poll_frequency=0.1).until(lambda _: condition())


def button(browser, name):
    return browser.find_element(By.XPATH, f"//button[normalize-space()='{name}']")


def test_a_word_is_heard_corrected_and_downloaded(firefox, clip, tmp_path):
    firefox.find_element(By.ID, "file").send_keys(str(clip))
    wait(firefox, button(firefox, "SRT").is_enabled)
    words = firefox.find_elements(By.CLASS_NAME, "word")
    assert plain(" ".join(word.text for word in words[:4])) == plain(SENTENCES[0])[:4]
    start, end = wait(
        firefox, lambda: words[1].click() or firefox.execute_script("return window.played")
    )
    assert 0 < start < end < start + 1

    keys = ActionChains(firefox).double_click(words[1]).key_down(Keys.CONTROL).send_keys("a")
    keys.key_up(Keys.CONTROL).send_keys("climate", Keys.ENTER).perform()
    button(firefox, "SRT").click()
    assert wait(
        firefox, lambda: any("The climate is" in it.read_text() for it in tmp_path.glob("*.srt"))
    )


def test_a_recording_goes_through(firefox):
    button(firefox, "Record").click()
    record = firefox.find_element(By.ID, "record")
    wait(firefox, lambda: "0:02" in record.text)
    record.click()
    transcript = firefox.find_element(By.ID, "transcript")
    wait(firefox, lambda: "No speech" in transcript.get_attribute("data-empty"))
