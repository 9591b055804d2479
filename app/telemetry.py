"""Prometheus metrics, read from the record at each scrape, so that one endpoint speaks for every worker."""

import time
from collections.abc import Iterator

from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from ttsjudge.app.service import Service

_RECENT_SECONDS = 3600


class Telemetry(Collector):
    def __init__(self, service: Service) -> None:
        self._service = service

    def collect(self) -> Iterator[Metric]:
        service, now = self._service, time.time()
        jobs, workers = service.store.jobs.active(), service.store.fleet.live()
        gauges = {
            "active_jobs": ("Jobs that are queued or running.", len(jobs)),
            "queued_clips": ("Rows that are yet to be measured.", sum(job.total - job.done for job in jobs)),
            "oldest_wait_seconds": (
                "The age of the oldest job that has not started.",
                max((now - job.created_at for job in jobs if job.status == "queued"), default=0),
            ),
            "mean_wait_seconds": (
                "From submission to start, over the last hour.",
                service.store.jobs.mean_wait(now - _RECENT_SECONDS),
            ),
            "warm_workers": ("Workers that can take a shard.", sum(worker.state != "warming" for worker in workers)),
            "redis_up": ("Whether Redis answers.", service.dispatcher.redis_up),
        }
        for name, (meaning, value) in gauges.items():
            yield GaugeMetricFamily(f"ttsjudge_{name}", meaning, value)
        submissions = service.submissions
        yield CounterMetricFamily("ttsjudge_cache_hits", "Measurements that jobs reused.", submissions.cache_hits)
        yield CounterMetricFamily("ttsjudge_cache_misses", "Measurements that were queued.", submissions.cache_misses)
        by_judge = ["worker", "judge"]
        clips = CounterMetricFamily("ttsjudge_judge_clips", "Clips that a judge has measured.", labels=by_judge)
        seconds = CounterMetricFamily("ttsjudge_judge_seconds", "The time that it took.", labels=by_judge)
        memory = GaugeMetricFamily("ttsjudge_gpu_memory_bytes", "GPU memory that torch holds.", labels=["worker"])
        for worker in workers:
            memory.add_metric([worker.name], worker.vitals.gpu_memory_bytes)
            for judge, count in worker.vitals.clips.items():
                clips.add_metric([worker.name, judge], count)
                seconds.add_metric([worker.name, judge], worker.vitals.seconds.get(judge, 0))
        yield from (clips, seconds, memory)
