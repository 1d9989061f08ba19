"""Names the language of a transcript, since these models do not say which they heard."""

from collections.abc import Sequence

from py3langid import langid

from app.core.languages import likeliest_languages


class LanguageGuesser:
    def __init__(self, languages: Sequence[str]) -> None:
        self.languages = languages
        if len(languages) > 1:
            load = langid.LanguageIdentifier.from_model_file
            self._identifier = load(langid.MODEL_FILE, norm_probs=True)
            self._identifier.set_languages(languages)

    def guess(self, text: str, among: Sequence[str]) -> tuple[str, float]:
        """The likeliest language and its probability. An empty `among` allows all."""
        allowed = list(dict.fromkeys(among or self.languages))
        if len(allowed) == 1:
            return allowed[0], 1.0
        return likeliest_languages(dict(self._identifier.rank(text)), allowed)[0]
