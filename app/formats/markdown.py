"""The words of a Markdown text, without its markup."""

import re

from markdown_it import MarkdownIt

# A heading, a fence, a link or bold type. Without any, it reads the same as plain text.
_SIGNS = re.compile(
    r"^(?:#{1,6} \S|```|={3,}$)|\]\([^()\s]{1,500}\)|\*\*\w[^*\n]{0,200}\*\*", re.MULTILINE
)
_BREAKS = ("softbreak", "hardbreak")


def is_markdown(text: str) -> bool:
    return _SIGNS.search(text) is not None


def without_markdown(text: str) -> str:
    """A paragraph for each block. Pictures, code blocks and HTML are left out."""
    return "\n\n".join(
        "".join(
            "\n" if part.type in _BREAKS else part.content
            for part in block.children
            if part.type not in ("image", "html_inline")
        )
        for block in MarkdownIt().parse(text)
        if block.children
    )
