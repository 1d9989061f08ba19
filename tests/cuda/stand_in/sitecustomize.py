"""With this folder on PYTHONPATH, every Python process seems to have a GPU."""

import pytest

from tests.cuda.card import plug_in

plug_in(pytest.MonkeyPatch())
