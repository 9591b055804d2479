"""Connections and transactions, alike on SQLite and PostgreSQL."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar

from sqlalchemy import ColumnElement, Connection, Double, Table, cast, create_engine, event, func, make_url, text
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.exc import DatabaseError

from ttsjudge.errors import Refusal, ServiceError
from ttsjudge.settings import Settings

T = TypeVar("T")

_FROZEN_SECONDS = 20


def chunks(items: Iterable[T], size: int = 1000) -> Iterator[list[T]]:
    rest = iter(items)
    while chunk := list(islice(rest, size)):
        yield chunk


def _tune_sqlite(connection: Any, _record: object) -> None:
    connection.isolation_level = None
    connection.executescript("PRAGMA busy_timeout=60000; PRAGMA journal_mode=WAL; PRAGMA foreign_keys=ON")


class Database:
    def __init__(self, settings: Settings) -> None:
        url = make_url(settings.database_url or "sqlite://")
        if not settings.database_url:
            file = settings.data_dir / "ttsjudge.db"
            file.touch(0o600)  # The operator may have made the folder, open to all.
            url = url.set(database=str(file))
        elif url.drivername in ("postgres", "postgresql"):
            url = url.set(drivername="postgresql+psycopg", query={"connect_timeout": "10", **url.query})
        self._sqlite = url.get_backend_name() == "sqlite"
        self.engine = create_engine(url, pool_pre_ping=not self._sqlite, max_overflow=45, hide_parameters=True)
        if self._sqlite:
            event.listen(self.engine, "connect", _tune_sqlite)

    @property
    def now(self) -> ColumnElement[float]:
        """The database's clock, so that leases hold between machines whose clocks differ."""
        if self._sqlite:
            return (func.julianday("now", type_=Double) - 2440587.5) * 86400.0
        return cast(func.extract("epoch", func.clock_timestamp()), Double)

    def all(self, query: Any) -> Sequence[Any]:
        with self.engine.connect() as connection:
            return connection.execute(query).all()

    def first(self, query: Any) -> Any:
        return next(iter(self.all(query)), None)

    def scalar(self, query: Any) -> Any:
        return (self.first(query) or [None])[0]

    @contextmanager
    def write(self) -> Iterator[Connection]:
        """Writers take turns on both databases: each write is short, and none can then race or deadlock."""
        with self.engine.begin() as connection:
            if self._sqlite:
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            else:  # The timeout frees the lock from a frozen process.
                connection.execute(
                    text(
                        f"SELECT set_config('idle_in_transaction_session_timeout', '{_FROZEN_SECONDS}s', true), "
                        "pg_advisory_xact_lock(1953788778)"
                    )
                )
            yield connection

    def run(self, statement: Any) -> int:
        """One write. Returns the number of rows that it touched."""
        with self.write() as connection:
            return connection.execute(statement).rowcount

    def upsert(self, table: Table) -> sqlite.Insert | postgresql.Insert:
        return sqlite.insert(table) if self._sqlite else postgresql.insert(table)

    def migrate(self) -> None:
        from alembic import command
        from alembic.config import Config
        from alembic.util import CommandError

        config = Config()
        config.set_main_option("script_location", str(Path(__file__).with_name("migrations")).replace("%", "%%"))
        try:
            with self.write() as connection:
                config.attributes["connection"] = connection
                command.upgrade(config, "head")
        except CommandError as error:
            raise Refusal(f"This database was written by a newer ttsjudge; upgrade to open it ({error}).") from error
        except DatabaseError as error:
            raise ServiceError(f"The database {self.engine.url.database} cannot be opened: {error.orig}") from error
