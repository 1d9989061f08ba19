"""What speakers are called until they are named."""

from collections.abc import Collection, Iterator
from itertools import count, product
from string import ascii_uppercase


def letters(apart_from: Collection[str] = ()) -> Iterator[str]:
    """A to Z, then AA, AB and so on."""
    every = ("".join(it) for size in count(1) for it in product(ascii_uppercase, repeat=size))
    return (label for label in every if label not in apart_from)
