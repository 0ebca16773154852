"""The words of a text that say what it is about. The keyword index stores these."""

import re
import threading
import unicodedata

from Stemmer import Stemmer

_COMMON = frozenset(
    """a about after all also am an and any are as at be been before being both but by can could d
    did do does doing for from had has have he her here hers him his how i if in into is it its ll m
    me my of on or our re s she so some t than that the their them then there these they this those
    to too us ve was we were what when where which while who whom whose why will with would you
    your""".split()  # noqa: SIM905
)
_LONGEST = 64
# Scripts that put no space between words: Thai, kana and Chinese characters.
_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"
# Beside letters, the vowel signs of India's scripts.
_WORD = re.compile(rf"([{_UNSPACED}]+)|(?:[^\W_{_UNSPACED}]|[\u0900-\u0963\u0970-\u0dff])+")
_ACCENTS = re.compile("[\u0300-\u036f]")


def keywords(text: str) -> list[str]:
    """In order, without case, accents, English endings or the commonest English words."""
    folded = _ACCENTS.sub("", unicodedata.normalize("NFKD", text)).casefold()
    found: list[str] = []
    stem = _stemmers.english.stemWord
    for match in _WORD.finditer(unicodedata.normalize("NFC", folded)):
        word = match[0]
        if match[1]:
            found += (word[at : at + 2] for at in range(max(1, len(word) - 1)))
        elif word.isdecimal():
            found.append(word.lstrip("0")[:_LONGEST] or "0")
        elif word not in _COMMON:
            found.append(stem(word[:_LONGEST]))
    return found


class _Stemmers(threading.local):
    """A stemmer keeps its word in itself, so threads cannot share one."""

    def __init__(self) -> None:
        self.english = Stemmer("english")


_stemmers = _Stemmers()
