"""Templates, and the headers that every page carries."""

import re
from base64 import b64encode
from datetime import UTC, datetime
from hashlib import sha256
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup, escape

from ttsjudge import __version__
from ttsjudge.metric_table import info
from ttsjudge.schemas import ACTIVE, JobHead, Summary
from ttsjudge.store.jobs import JobRecord

STATIC = Path(__file__).with_name("static")
_ASSETS = {
    name: Markup((STATIC / name).read_text("utf-8")) for name in ("style.css", "page.js", "clips.js", "icon.svg")
}
_NOTHING_ELSE = "default-src 'none'; base-uri 'none'; img-src data:"


def _hashes(*names: str) -> str:
    return " ".join(f"'sha256-{b64encode(sha256(_ASSETS[name].encode()).digest()).decode()}'" for name in names)


SAVED_POLICY = (
    f"{_NOTHING_ELSE}; form-action 'none'; media-src blob:; "
    f"style-src {_hashes('style.css')}; script-src {_hashes('page.js', 'clips.js')}"
)
HEADERS = {
    "Content-Security-Policy": f"{_NOTHING_ELSE}; form-action 'self'; media-src 'self'; style-src 'self'; "
    "script-src 'self'; connect-src 'self'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}


def headlines(summary: Summary) -> list[str]:
    """The protocol's error rate, then the other metrics that are gated by default."""
    others = (name for name in summary.metrics if info(name).margin is not None and name not in ("wer", "cer"))
    return [name for name in dict.fromkeys([summary.headline, *others]) if name]


def system_name(job: JobHead | JobRecord) -> str:
    return job.system or "Unnamed system"


def moment(when: datetime | float) -> datetime:
    return when.astimezone(UTC) if isinstance(when, datetime) else datetime.fromtimestamp(when, UTC)


def _duration(seconds: float) -> str:
    if seconds < 90:
        return f"{max(seconds, 1):.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def _prose(text: str) -> Markup:
    """The service's messages put commands between backticks."""
    return Markup(re.sub(r"`([^`]+)`", r"<code>\1</code>", str(escape(text))))


_templates = Environment(
    loader=FileSystemLoader(Path(__file__).with_name("templates")),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_templates.filters.update(moment=moment, duration=_duration, counted=_counted, prose=_prose, system=system_name)
_templates.globals.update(
    info=info,
    headlines=headlines,
    url=lambda path, **query: f"{path}?{urlencode(query)}",
    assets=_ASSETS,
    assets_version=sha256(b"".join(file.read_bytes() for file in sorted(STATIC.iterdir()))).hexdigest()[:8],
    saved_policy=SAVED_POLICY,
    version=__version__,
    ACTIVE=ACTIVE,
)


def render(template: str, team: str | None, *, saved: bool = False, **values: Any) -> str:
    return _templates.get_template(f"{template}.html").render(team=team, saved=saved, **values)
