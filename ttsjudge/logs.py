"""One event a line: JSON for a log collector, plain text on a terminal."""

import logging
import os
import sys
from contextlib import suppress

import structlog

from ttsjudge.settings import Settings

log = structlog.get_logger()


class _Stderr:
    """A line that cannot be written, as on a full disk or a closed terminal, is dropped and stops no work."""

    def msg(self, line: str) -> None:
        with suppress(OSError):
            os.write(2, f"{line}\n".encode(errors="backslashreplace"))

    debug = info = warning = error = critical = exception = msg


class _Libraries(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        log.log(record.levelno, record.getMessage(), library=record.name, exc_info=record.exc_info)


def configure(settings: Settings, process: str) -> None:
    text = settings.log_format == "text" or (settings.log_format == "auto" and sys.stderr.isatty())
    logging.basicConfig(handlers=[_Libraries(logging.WARNING)])
    structlog.configure(
        processors=[
            structlog.contextvars.merge_contextvars,
            lambda _logger, _level, event: {**event, "process": process},
            structlog.processors.add_log_level,
            structlog.processors.TimeStamper("%H:%M:%S" if text else "iso", utc=not text),
            structlog.processors.format_exc_info,
            structlog.dev.ConsoleRenderer(colors=sys.stderr.isatty(), exception_formatter=structlog.dev.plain_traceback)
            if text
            else structlog.processors.JSONRenderer(),
        ],
        wrapper_class=structlog.make_filtering_bound_logger(settings.log_level),
        logger_factory=lambda *_names: _Stderr(),
    )
