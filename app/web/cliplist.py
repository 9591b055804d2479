"""What static/clips.js draws: every clip of a job, streamed into the page so that memory stays flat."""

import json
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain, islice, zip_longest
from typing import Any, NamedTuple

from ttsjudge.app.reports.ranking import worst_first
from ttsjudge.app.web import sound
from ttsjudge.app.web.render import headlines
from ttsjudge.languages import UNSPACED, primary
from ttsjudge.metric_table import METRICS, MetricInfo, info
from ttsjudge.metrics.flags import FLAGS
from ttsjudge.schemas import Clip, Opinion, Report
from ttsjudge.sheet import Sheet
from ttsjudge.store import Store
from ttsjudge.store.db import chunks
from ttsjudge.store.jobs import JobRecord

SAVED_CLIPS = 50
_PLAYED = ("clip", "prompt", "human")


class Scored(NamedTuple):
    """A finished job with its numbers by row."""

    job: JobRecord
    sheet: Sheet


def _element(name: str, value: object) -> str:
    """With no `<` in it, no text can end the element."""
    text = json.dumps(value, ensure_ascii=False, separators=(",", ":")).replace("<", "\\u003c")
    return f'<script type="application/json" data-part="{name}">{text}</script>\n'


def _per_clip(key: str) -> MetricInfo | None:
    """A timing is known by its quantiles, as in `rtf_median`."""
    return METRICS.get(key) or METRICS.get(f"{key}_median")


def _shown(opinion: Opinion) -> dict[str, str]:
    return {
        key: metric.show(value) for key, value in opinion if isinstance(value, float) and (metric := _per_clip(key))
    }


def _heard(clip: Clip) -> dict[str, Any]:
    runs = [[text] if op == "equal" else [text, heard] for op, text, heard in clip.alignment]
    return {"status": clip.status, "diff": runs if clip.transcript is not None else None, "values": _shown(clip)}


class ClipList:
    def __init__(self, store: Store, ours: Scored, report: Report, baseline: Scored | None) -> None:
        self._store, self._job, self._sheet, self._baseline = store, ours.job, ours.sheet, baseline
        self._there = {utt: position for position, utt in enumerate(baseline.sheet.utts)} if baseline else {}
        names = [name for name in headlines(report) if name in ours.sheet.columns]
        labels = {name: info(name.removesuffix("_mean")).label for name in names}
        self.orders: dict[str, list[int]] = {}
        if baseline:
            self.orders |= {f"Most worsened {labels[n]}": worst_first(ours.sheet, n, baseline.sheet) for n in names}
        self.orders |= {f"Worst {labels[name]}": worst_first(ours.sheet, name) for name in names}
        self.orders["Manifest order"] = list(range(ours.job.total))

    def _files(self, start: int, stop: int) -> Iterator[dict[str, str]]:
        for row in self._store.jobs.rows(self._job.id, start, stop):
            yield {slot: audio for slot, audio in row.audio.items() if slot in _PLAYED and self._job.has_audio}

    def _records(self, positions: list[int]) -> Iterator[dict[str, Any]]:
        before: Mapping[str, Clip] = {}
        if self._baseline:
            shared = [self._there[utt] for utt in map(self._sheet.utts.__getitem__, positions) if utt in self._there]
            before = {clip.utt: clip for clip in self._store.results.clips(self._baseline.job.id, shared)}
        clips = self._store.results.clips(self._job.id, positions)
        for clip, files in zip(clips, self._files(positions[0], positions[-1] + 1), strict=False):
            record = _heard(clip) | {
                **{key: getattr(clip, key) for key in ("utt", "text", "transcript", "speaker", "flags", "error")},
                "seconds": clip.seconds and round(clip.seconds, 1),
                "opinions": [[judge, each.transcript, _shown(each)] for judge, each in clip.opinions.items()],
                "slots": [slot for slot in files if slot != "clip" or clip.status == "scored"],
                "before": _heard(before[clip.utt]) if clip.utt in before else None,
            }
            yield {key: value for key, value in record.items() if value}

    def _worst_files(self) -> dict[str, dict[str, str]]:
        """By row id. The orders take turns, so each begins with clips that can be heard."""
        ranked: Iterable[list[int]] = list(self.orders.values())[:-1] or self.orders.values()
        unscored = set(self._sheet.unscored)
        worst = dict.fromkeys(p for p in chain(*zip_longest(*(r[: len(unscored) + SAVED_CLIPS] for r in ranked))))
        found = {}
        for position in islice((p for p in worst if p not in unscored), SAVED_CLIPS):
            utt = self._sheet.utts[position]
            found[utt] = next(self._files(position, position + 1), {})
            if self._baseline and self._baseline.job.has_audio and utt in self._there:
                for row in self._store.jobs.rows(self._baseline.job.id, self._there[utt], self._there[utt] + 1):
                    found[utt] |= {"baseline": row.audio["clip"]} if "clip" in row.audio else {}
        return found

    def elements(self, *, saved: bool) -> Iterator[str]:
        baseline = self._baseline and self._baseline.job
        worst = self._worst_files() if saved else {}
        timings = {name.removesuffix("_median"): name for name in METRICS if name.endswith("_median")}
        yield _element(
            "list",
            {
                "job": self._job.id,
                "baseline": baseline.id if baseline and baseline.has_audio else None,
                "lang": self._job.plan.lang,
                "separator": "" if primary(self._job.plan.lang) in UNSPACED else " ",
                "labels": {name: metric.label for name, metric in METRICS.items()}
                | {key: info(name).label.partition(",")[0] for key, name in timings.items()},
                "flags": FLAGS,
                "orders": list(self.orders.values()),
                "saved": [[utt, {s: sound.key(a) for s, a in files.items()}] for utt, files in worst.items()]
                if saved
                else None,
            },
        )
        for positions in chunks(range(self._job.total), 500):
            yield _element("clips", list(self._records(list(positions))))
        for file in sound.embedded(self._store.audio, (a for files in worst.values() for a in files.values())):
            yield _element("audio", file)
