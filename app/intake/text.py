"""Uploaded bytes as text, and text as lines."""

import math
import re
from collections.abc import Iterator

from charset_normalizer import from_bytes

from ttsjudge.errors import Refusal, TooLarge
from ttsjudge.languages import canonical, primary

LINE_CHARS = 250_000

_CODE_PAGES = {
    ("cp1250", "cp852"): "bs cs hr hu pl ro sk sl sq tk sr-Latn",
    ("cp1251", "cp866"): "ba be bg kk ky mk mn ru sr tg tt uk az-Cyrl uz-Cyrl",
    ("cp1253", "cp737"): "el",
    ("cp1254", "cp857"): "az tr uz",
    ("cp1255", "cp862"): "he yi",
    ("cp1256", "cp720"): "ar fa ur",
    ("cp1257", "cp775"): "et lt lv",
    ("cp1258", "cp1258"): "vi",
    ("cp874", "cp874"): "th",
    ("cp932", "cp932"): "ja",
    ("cp949", "cp949"): "ko",
    ("cp950", "cp950"): "yue zh-Hant zh-TW zh-HK zh-MO",
    ("gb18030", "gb18030"): "zh",
}
_BY_LANGUAGE = {tag: pages for pages, tags in _CODE_PAGES.items() for tag in tags.split()}


def code_pages(lang: str) -> tuple[str, str]:
    """What Windows uses for a language: the code page of text files, and that of the names in a zip."""
    tag = "-".join(canonical(lang).split("-")[:2])
    return _BY_LANGUAGE.get(tag) or _BY_LANGUAGE.get(primary(tag), ("cp1252", "cp850"))


def decode_text(data: bytes, lang: str) -> str:
    """UTF-8, UTF-16 or the language's Windows code page. Left to guess among all, the library misreads short files."""
    page = code_pages(lang)[0]
    found = from_bytes(data, cp_isolation=["utf_8", "utf_16", page], threshold=math.inf, preemptive_behaviour=False)
    # The library ranks readings by how like prose they look, and garbled UTF-8 can look more so than a rare symbol.
    match = next((match for match in found if "utf_8" in match.could_be_from_charset), found.best())
    if match is None:
        raise Refusal(f"The file is not text in UTF-8, UTF-16 or {page}. Save it as UTF-8.")
    text = str(match)
    if (position := text.find("\0")) >= 0:
        line = text.count("\n", 0, position) + 1
        raise Refusal(
            f"The file has a NUL character on line {line}: it is binary, or UTF-16 without a byte-order mark. "
            "Save it as UTF-8."
        )
    return text


def lines(text: str) -> Iterator[str]:
    """Each line with its ending. Unlike `str.splitlines`, only CR and LF end one, and no list is built."""
    for number, found in enumerate(re.finditer(r"[^\r\n]+(?:\r\n?|\n)?|\r\n?|\n", text), 1):
        if found.end() - found.start() > LINE_CHARS:
            raise TooLarge(f"Line {number} is longer than the limit of {LINE_CHARS:,} characters.")
        yield found[0].lstrip("\ufeff")  # Files joined with `cat` keep their byte-order marks.
