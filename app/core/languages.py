"""Language codes and the lower-case English names that OpenAI's API uses for them."""

from collections.abc import Sequence

_TABLE = """
af afrikaans, am amharic, ar arabic, as assamese, az azerbaijani, ba bashkir, be belarusian,
bg bulgarian, bn bengali, bo tibetan, br breton, bs bosnian, ca catalan, cs czech, cy welsh,
da danish, de german, el greek, en english, es spanish, et estonian, eu basque, fa persian,
fi finnish, fo faroese, fr french, gl galician, gu gujarati, ha hausa, haw hawaiian, he hebrew,
hi hindi, hr croatian, ht haitian creole, hu hungarian, hy armenian, id indonesian, is icelandic,
it italian, ja japanese, jw javanese, ka georgian, kk kazakh, km khmer, kn kannada, ko korean,
la latin, lb luxembourgish, ln lingala, lo lao, lt lithuanian, lv latvian, mg malagasy, mi maori,
mk macedonian, ml malayalam, mn mongolian, mr marathi, ms malay, mt maltese, my myanmar, ne nepali,
nl dutch, nn nynorsk, no norwegian, oc occitan, pa punjabi, pl polish, ps pashto, pt portuguese,
ro romanian, ru russian, sa sanskrit, sd sindhi, si sinhala, sk slovak, sl slovenian, sn shona,
so somali, sq albanian, sr serbian, su sundanese, sv swedish, sw swahili, ta tamil, te telugu,
tg tajik, th thai, tk turkmen, tl tagalog, tr turkish, tt tatar, uk ukrainian, ur urdu, uz uzbek,
vi vietnamese, yi yiddish, yo yoruba, yue cantonese, zh chinese
"""

LANGUAGE_NAMES: dict[str, str] = dict(entry.strip().split(" ", 1) for entry in _TABLE.split(","))

# Whisper's codes differ from ISO 639-1 for these.
_CODES = {name: code for code, name in LANGUAGE_NAMES.items()} | {"jv": "jw", "nb": "no"}
_CHINESE_SCRIPTS = dict.fromkeys(("hans", "cn", "sg", "my"), "simplified")
_CHINESE_SCRIPTS |= dict.fromkeys(("hant", "tw", "hk", "mo"), "traditional")


def language_code(language: str) -> str:
    """The code for a code, an English name or a locale such as "pt-BR"."""
    bare = language.strip().lower().replace("_", "-").split("-")[0]
    code = _CODES.get(bare, bare)
    if code not in LANGUAGE_NAMES:
        raise ValueError(f"unknown language {language!r}; use a code such as 'en' or 'de'")
    return code


def chinese_script(locale: str) -> str | None:
    """The script that a locale such as "zh-TW" or "zh-Hans" names."""
    language, *tags = locale.strip().lower().replace("_", "-").split("-")
    scripts = (_CHINESE_SCRIPTS[tag] for tag in tags if tag in _CHINESE_SCRIPTS)
    return next(scripts, None) if language in ("zh", "yue") else None


def likeliest_languages(odds: dict[str, float], among: Sequence[str]) -> list[tuple[str, float]]:
    """Languages and their shares of the odds, the likeliest first. An empty `among` allows all."""
    allowed = sorted(dict.fromkeys(among or odds), key=odds.__getitem__, reverse=True)
    total = sum(odds[language] for language in allowed)
    return [(language, odds[language] / total if total else 1.0) for language in allowed]
