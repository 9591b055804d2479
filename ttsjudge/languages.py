"""Language tags as people type them."""

import re

from ttsjudge.errors import Refusal

UNSPACED = frozenset({"zh", "yue", "ja", "th", "lo", "km", "my"})
"""Written without spaces between words: CER is the headline, and there is no WER."""


def canonical(tag: str) -> str:
    """`en_us` becomes `en-US`."""
    found = re.fullmatch(r"([a-z]{2,3})(?:[-_]([a-z]{4}))?(?:[-_]([a-z]{2}|[0-9]{3}))?", tag.strip().lower())
    if not found:
        raise Refusal(f"lang {tag[:40]!r} is not a language tag. Give one such as en, en-US or ky.")
    language, script, region = found.groups("")
    return "-".join(filter(None, (language, script.title(), region.upper())))


def primary(tag: str) -> str:
    """`en-US` becomes `en`."""
    return tag.partition("-")[0]
