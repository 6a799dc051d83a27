"""The names that passes make from the user's, such as `d_x`, and what to call such a value in front of the user."""

from __future__ import annotations

_WORDS = {"d": "the derivative of {}", "saved": "a copy of {}", "tape": "the saved values of {}"}


class Derived(str):
    """A name that remembers where it came from, since the user may have a `d_x` too."""

    words: str

    def __new__(cls, prefix: str, name: str) -> Derived:
        derived = super().__new__(cls, f"{prefix}_{name}".rstrip("_"))
        derived.words = _WORDS[prefix].format(in_words(name))
        return derived


def in_words(name: str) -> str:
    return name.words if isinstance(name, Derived) else f"`{name}`" if name else "a temporary"


class Iteration(str):
    """The name of an int that says which iteration of the user's loop is running, where the index does not."""
