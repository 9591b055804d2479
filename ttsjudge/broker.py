"""Redis, which carries shard tickets to the workers and wakes the dispatcher. It may vanish at any time."""

from contextlib import suppress

from redis import Redis, RedisError
from redis.backoff import NoBackoff
from redis.retry import Retry
from rq import Queue
from rq.serializers import JSONSerializer

from ttsjudge.settings import Settings

SHARD_TASK = "ttsjudge.workers.main.run_shard"
_BELL = "ttsjudge:bell"


def connect(settings: Settings) -> Redis:
    """Calls fail fast: every caller has a loop of its own to come back in."""
    url = settings.redis_url or f"unix://{settings.redis_link.resolve()}"
    return Redis.from_url(url, socket_connect_timeout=2, socket_timeout=5, retry=Retry(NoBackoff(), 0))


def queue(redis: Redis, name: str) -> Queue:
    return Queue(name, connection=redis, serializer=JSONSerializer)


def ring(redis: Redis) -> None:
    """Tell the dispatcher that something changed. It looks every second anyway."""
    with suppress(RedisError):
        pipeline = redis.pipeline()
        pipeline.lpush(_BELL, 1)
        pipeline.ltrim(_BELL, 0, 0)
        pipeline.execute()


def wait_for_ring(redis: Redis) -> None:
    redis.blpop([_BELL], timeout=1)
