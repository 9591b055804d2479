"""Raw measurements, kept under the audio's hash and the probe that made them."""

import json
from collections.abc import Collection, Iterator, Mapping
from typing import Any

import numpy as np
from sqlalchemy import select

from ttsjudge.store.db import Database, chunks
from ttsjudge.store.tables import measurements

Key = tuple[str, str]


class Cache:
    def __init__(self, db: Database) -> None:
        self._db = db

    def _rows(self, keys: Collection[Key], *columns: Any) -> Iterator[Any]:
        for chunk in chunks({audio for audio, _ in keys}):
            query = select(measurements.c.audio, measurements.c.probe, *columns).where(measurements.c.audio.in_(chunk))
            yield from (row for row in self._db.all(query) if (row[0], row[1]) in keys)

    def known(self, keys: set[Key]) -> set[Key]:
        return {(audio, probe) for audio, probe in self._rows(keys)}

    def get(self, keys: set[Key]) -> dict[Key, Any]:
        return {
            (audio, probe): json.loads(value)
            if array is None
            else np.frombuffer(array, "<f4").reshape(json.loads(value))
            for audio, probe, value, array in self._rows(keys, measurements.c.value, measurements.c.array)
        }

    def put(self, values: Mapping[Key, Any]) -> None:
        """The first value stays, so a shard may safely run twice."""
        records = [
            {"audio": audio, "probe": probe}
            | (
                {"value": json.dumps(value.shape), "array": value.astype("<f4").tobytes()}
                if isinstance(value, np.ndarray)
                else {"value": json.dumps(value, allow_nan=False), "array": None}
            )
            for (audio, probe), value in values.items()
        ]
        if records:
            with self._db.write() as connection:
                connection.execute(self._db.upsert(measurements).on_conflict_do_nothing(), records)
