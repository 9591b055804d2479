"""From a job's options to its plan and its gate rules, or to a refusal that lists every fault."""

import math
from collections.abc import Iterable

from ttsjudge import families
from ttsjudge.catalog import Precision
from ttsjudge.errors import Refusal
from ttsjudge.languages import canonical, primary
from ttsjudge.metric_table import METRICS
from ttsjudge.plan import PinnedJudge, Plan
from ttsjudge.protocols import LITE_JUDGES, PROTOCOLS
from ttsjudge.schemas import ScoringOptions
from ttsjudge.settings import Settings, items
from ttsjudge.store.jobs import GateRules

DEFAULT_METRICS = "wer,sim,mos"


def _unknown(what: str, names: Iterable[str], known: Iterable[str]) -> list[str]:
    known = list(known)
    return [f"There is no {what} {name!r}. Choose from {', '.join(known)}." for name in names if name not in known]


def _refuse(problems: list[str]) -> None:
    if problems:
        raise Refusal(problems[0] if len(problems) == 1 else f"The options have {len(problems)} problems.", problems)


def make_plan(settings: Settings, options: ScoringOptions, lang: str, precision: Precision) -> Plan:
    catalog, lang = settings.catalog, canonical(lang)
    language, protocol_name = primary(lang), options.protocol or "default"
    metrics, asked = items(options.metrics) or items(DEFAULT_METRICS), items(options.judges)
    _refuse(
        _unknown("protocol", [protocol_name], PROTOCOLS)
        + _unknown("metric", metrics, families.BY_OPTION)
        + _unknown("judge", asked, catalog)
    )
    protocol, members = PROTOCOLS[protocol_name], families.chosen(metrics)
    roles = list(dict.fromkeys(role for family in members for role in family.roles))
    usual = {role: LITE_JUDGES[role] if settings.lite else protocol.judge(role, language) for role in roles}
    specs = [catalog[name] for role in roles for name in [n for n in asked if catalog[n].role == role] or [usual[role]]]
    able = [spec.name for spec in catalog.values() if spec.role == "asr" and language in (spec.languages or [language])]
    remedy = f"Ask for one that does with judges=: {', '.join(able)}." if able else "No configured judge does."
    _refuse(
        [
            f"The judge {name} has no part in the metrics {','.join(metrics)}."
            for name in asked
            if catalog[name] not in specs
        ]
        + [
            f"The judge {spec.name} does not know the language {language!r}. {remedy}"
            for spec in specs
            if language not in (spec.languages or [language])
        ]
    )
    judges = [PinnedJudge.of(spec, precision) for spec in specs]
    parts = [
        f"protocol:{protocol.name}.v{protocol.version}",
        f"lang:{lang}",
        *(f"{role}:{'+'.join(str(judge) for judge in judges if judge.role == role)}" for role in roles),
        *(family.variant for family in members if family.variant),
        *(["mode:lite"] if settings.lite else []),
    ]
    return Plan(
        protocol=protocol, lang=lang, metrics=metrics, judges=judges, lite=settings.lite, signature="|".join(parts)
    )


def _thresholds(option: str, text: str | None, problems: list[str]) -> dict[str, float]:
    directed = [name for name, info in METRICS.items() if info.higher_is_better is not None and "floor" not in name]
    found: dict[str, float] = {}
    for item in items(text):
        name, _, number = (part.strip() for part in item.rpartition(":"))
        try:
            value = float(number.removesuffix("%")) / (100 if number.endswith("%") else 1)
        except ValueError:
            value = math.nan
        if not 0 <= value < math.inf or (not name and (option == "limits" or "" in found)):
            problems.append(f"{option}={item} is not a metric and a number from 0 up, such as wer:0.05.")
        elif name and name not in directed:
            problems += _unknown("gated metric", [name], directed)
        else:
            found[name] = value
    return found


def make_rules(options: ScoringOptions) -> GateRules:
    problems: list[str] = []
    margins, limits = _thresholds("margin", options.margin, problems), _thresholds("limits", options.limits, problems)
    _refuse(problems)
    return GateRules(error_margin=margins.pop("", None), margins=margins, limits=limits)
