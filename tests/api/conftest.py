import numpy as np
import pytest

from tests.speech import SENTENCES, silence, speak, write


@pytest.fixture(scope="session")
def sentence(tmp_path_factory):
    """A WAV of SENTENCES[3], about 3 s."""
    return write(tmp_path_factory.mktemp("speech") / "sentence.wav", speak(SENTENCES[3:4])[0])


@pytest.fixture(scope="session")
def quiet(tmp_path_factory):
    """A good file that costs the model nothing."""
    return write(tmp_path_factory.mktemp("speech") / "quiet.wav", silence(0.5))


@pytest.fixture(scope="session")
def lecture(tmp_path_factory):
    """Half an hour: still running whenever a test interferes."""
    samples = np.tile(speak(SENTENCES[:2])[0], 220)
    return write(tmp_path_factory.mktemp("speech") / "lecture.wav", samples)
