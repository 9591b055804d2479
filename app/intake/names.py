"""File names and row ids in one spelling, whichever system wrote them."""

import posixpath
import re
import unicodedata

PATH_CHARS = 1024

_SUFFIXES = re.compile(r"(?:\.(?:wave?|flac|mp3|og[ga]|opus|m4a|aac|aif[fc]?|au|caf|w64|rf64|wma|webm)){1,4}\Z", re.I)


def clean_path(path: str) -> str:
    """Composed accents, forward slashes and no idle `./`. A leading `/` or `../` stays."""
    path = posixpath.normpath(unicodedata.normalize("NFC", path).replace("\\", "/"))
    return "" if path == "." else path


def inner_path(path: str) -> str:
    """A clean path without whatever would lead out of a folder."""
    return re.sub(r"\A(?:[A-Za-z]:/|/|\.\.(?:/|\Z))+", "", clean_path(path))


def is_audio(path: str) -> bool:
    return _SUFFIXES.search(path) is not None


def stem(path: str) -> str:
    """Without its audio suffix. Scripts that add `.wav` to an id that ends in it write `u1.wav.wav`."""
    return _SUFFIXES.sub("", path)


def parent_name(path: str) -> str:
    return posixpath.basename(posixpath.dirname(inner_path(path))).casefold()


def within(path: str, folder: str) -> bool:
    return not folder or f"{path}/".startswith(f"{folder}/")


def relative(path: str, folder: str) -> str:
    """The part of `path` below `folder`, or all of it if it lies elsewhere."""
    return path[len(folder) :].lstrip("/") if within(path, folder) else path
