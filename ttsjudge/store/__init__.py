"""The record: SQL tables and the content-addressed audio store."""

from ttsjudge.settings import Settings
from ttsjudge.store.audio import Audio
from ttsjudge.store.baselines import Baselines
from ttsjudge.store.blobs import Blobs
from ttsjudge.store.cache import Cache
from ttsjudge.store.db import Database
from ttsjudge.store.fleet import Fleet
from ttsjudge.store.jobs import Jobs
from ttsjudge.store.results import Results
from ttsjudge.store.shards import Shards
from ttsjudge.store.studies import Studies
from ttsjudge.store.testsets import Testsets
from ttsjudge.store.tokens import Tokens


class Store:
    def __init__(self, settings: Settings) -> None:
        settings.data_dir.mkdir(0o700, parents=True, exist_ok=True)
        self.db = db = Database(settings)
        self.audio = Audio(db, Blobs(settings))
        self.cache = Cache(db)
        self.tokens = Tokens(db)
        self.jobs = Jobs(db)
        self.shards = Shards(db, settings.lease_seconds)
        self.fleet = Fleet(db, settings.lease_seconds)
        self.results = Results(db)
        self.baselines = Baselines(db, self.jobs)
        self.testsets = Testsets(db, self.audio)
        self.studies = Studies(db)
