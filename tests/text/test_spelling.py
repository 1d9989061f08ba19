import pytest

from app.core.options import Options
from app.text.chinese import in_script, script_for
from app.text.fillers import with_hesitations, without_fillers


@pytest.mark.parametrize(
    ("heard", "written"),
    [
        ("Um, last year, uh, we met.", "Last year we met."),
        ("It was good, um. Then, er, no.", "It was good. Then no."),
        ("Done. um Next, the uh ER will err.", "Done. Next, the ER will err."),
    ],
)
def test_fillers_go_with_their_own_punctuation(heard, written):
    assert "".join(without_fillers([f" {word}" for word in heard.split()])).strip() == written


@pytest.mark.parametrize(
    ("verbatim", "merged"),
    [
        (False, " um So, we saw the uh results today."),
        (True, " um, So, we saw the uh, results tod- today."),
    ],
)
def test_only_hesitations_are_taken_from_the_other_transcript(verbatim, merged):
    plain, hesitant = (
        " So, we saw the results today.",
        " Um, so we, like, sew the, uh, results tod- today",
    )
    assert with_hesitations(plain, hesitant, verbatim) == merged
    assert with_hesitations(" I think so.", " I, I think so.", verbatim).count("I") == 1 + verbatim


def test_chinese_gets_one_script_and_its_own_marks():
    text = "頭髮很長,这里有3.5个iPhone,对吗?Yes, it is."
    assert in_script(text, "simplified") == "头发很长，这里有3.5个iPhone，对吗？Yes, it is."
    assert in_script(text, "traditional") == "頭髮很長，這裡有3.5個iPhone，對嗎？Yes, it is."


@pytest.mark.parametrize(
    ("options", "language", "script"),
    [
        ({}, "zh", "simplified"),
        ({}, "yue", "traditional"),
        ({"prompt": "這是會議記錄"}, "zh", "traditional"),
        ({"language": "zh-Hant"}, "zh", "traditional"),
        ({"language": "zh_Hans_TW", "prompt": "這是"}, "zh", "simplified"),
    ],
)
def test_which_script(options, language, script):
    stored = Options(**options).model_dump_json(exclude_unset=True)
    assert script_for(Options.model_validate_json(stored), language) == script
