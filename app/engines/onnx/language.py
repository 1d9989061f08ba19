"""Names the language of a transcript, since these models do not say which they heard."""

from collections.abc import Sequence

from py3langid import langid


class LanguageGuesser:
    def __init__(self, languages: Sequence[str]) -> None:
        self.languages = languages
        if len(languages) > 1:
            load = langid.LanguageIdentifier.from_model_file
            self._identifier = load(langid.MODEL_FILE, norm_probs=True)
            self._identifier.set_languages(languages)

    def odds(self, text: str) -> dict[str, float]:
        if len(self.languages) == 1:
            return {self.languages[0]: 1.0}
        return dict(self._identifier.rank(text))
