"""Edits the words of a shell command in place, so that all else in it stays as it was typed."""

import re
import shlex
from collections.abc import Callable
from typing import NamedTuple

from sessions.paths.roots import Edit

_WORD = re.compile(r"""(?:\\.|'[^']*'|"(?:\\.|[^"\\])*+"|[^\s|&;<>()`])++""", re.DOTALL)
# Where a path is typed as on Windows, a backslash escapes nothing: "C:\proj\" is a whole word.
_WINDOWS_WORD = re.compile(r"""(?:'[^']*'|"[^"]*"|[^\s|&;<>()`])++""")
_WINDOWS_PATH = re.compile(r"[A-Za-z]:\\(?!\\)|(?<![\w:\\])\\\\[\w?.]")
_SPECIAL_IN_QUOTES = re.compile(r'[$`"\\]')


class Letter(NamedTuple):
    value: str
    start: int  # Its place in the command, with any backslash that escapes it.
    end: int
    quote: str


def command_edits(command: str, find: Callable[[str], list[Edit]], *, for_cmd: bool) -> list[Edit]:
    """`find` is given each word as its program would see it. New text is quoted where it lands."""
    edits, position = [], 0
    while word := _WINDOWS_WORD.search(command, position):
        escapes = not _WINDOWS_PATH.search(word[0])
        if escapes:
            word = _WORD.match(command, word.start()) or word
        position = word.end()
        letters = _letters(command, *word.span(), escapes=escapes)
        for start, end, text in find("".join(letter.value for letter in letters)):
            first, *others = letters[start:end]
            quote = _quote_for_cmd if for_cmd else _quote_for_sh
            edits.append(Edit(first.start, first.end, quote(text, first.quote)))
            edits += [Edit(other.start, other.end, "") for other in others]
    return edits


def _letters(command: str, position: int, end: int, *, escapes: bool) -> list[Letter]:
    letters, quote = [], ""
    while position < end:
        start, value = position, command[position]
        position += 1
        if value == quote or (not quote and value in "'\""):
            quote = "" if quote else value
            continue
        can_escape = escapes and value == "\\" and position < end and quote != "'"
        if can_escape and (not quote or _SPECIAL_IN_QUOTES.match(command, position)):
            value = command[position]
            position += 1
        letters.append(Letter(value, start, position, quote))
    return letters


def _quote_for_sh(text: str, quote: str) -> str:
    if quote == '"':
        return _SPECIAL_IN_QUOTES.sub(r"\\\g<0>", text)
    return text.replace("'", "'\\''") if quote else shlex.quote(text)


def _quote_for_cmd(text: str, quote: str) -> str:
    return f'"{text}"' if quote != '"' and re.search(r"[\s&^()]", text) else text
