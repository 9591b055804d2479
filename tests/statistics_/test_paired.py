import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from support.simulation import MARGINS, Corpus, covers, mean_of, one_voice, own_speakers, rate_of
from ttsjudge.metrics.paired import Change, Pair, compare, difference, regressions
from ttsjudge.schemas import Estimate


def change(design, candidate, baseline, higher_is_better=False, quantile=None):
    return compare(design, {"metric": Pair(candidate, baseline, higher_is_better, quantile)})["metric"]


def gate(speakers, clips, wer, trials, margins):
    """The share of simulated candidates that fail."""
    rng = np.random.default_rng([speakers, clips])
    corpora = (Corpus(rng, speakers, clips) for _ in range(trials))
    return np.mean([bool(regressions(compare(each.design, each.pairs(wer)), margins)) for each in corpora])


@pytest.mark.parametrize(("speakers", "clips"), [(1, 8), (1, 50), (10, 50), (40, 200)])
def test_equal_systems_raise_at_most_five_false_alarms_in_100(speakers, clips):
    rate = gate(speakers, clips, Corpus.WER, 700, dict.fromkeys(MARGINS, 0))
    print(f"{speakers} speakers, {clips} clips: false alarms {rate:.1%}")
    assert rate <= 0.05


@pytest.mark.parametrize(
    ("speakers", "clips", "trials", "least"),
    [(1, 50, 200, 0.55), (10, 50, 200, 0.3), (1, 200, 100, 0.97), (40, 200, 100, 0.95), (200, 1000, 50, 1)],
)
def test_power_against_a_doubled_wer(speakers, clips, trials, least):
    power = gate(speakers, clips, 2 * Corpus.WER, trials, MARGINS)
    print(f"{speakers} speakers, {clips} clips: power {power:.0%}")
    assert power >= least


def test_a_change_of_the_detectable_size_is_found_four_times_in_five():
    rng, design = np.random.default_rng(0), own_speakers(30)

    def trial(shift):
        return change(design, mean_of(rng.normal(shift, 1, 30)), mean_of(rng.normal(0, 1, 30)))

    size = np.mean([trial(0).detectable for _ in range(50)])
    assert np.mean([trial(size).verdict == "worse" for _ in range(300)]) == pytest.approx(0.8, abs=0.07)


def test_identical_runs_show_no_change_and_do_not_claim_to_see_everything():
    corpus = Corpus(np.random.default_rng(0), 20, 100)
    perfect = rate_of(np.zeros(100))
    for series, quantile in [*((each, None) for each in (*corpus.run().values(), perfect)), (corpus.run()["mos"], 0.9)]:
        found = change(corpus.design, series, series, quantile=quantile)
        assert (found.difference.ci, found.verdict, found.p_worse) == ((0, 0), "no clear change", 1)
        assert 0.005 < found.detectable < 0.5


def test_one_wrecked_clip_neither_raises_an_alarm_nor_hides_a_regression():
    design, baseline, errors = one_voice(100), rate_of(np.zeros(100)), np.zeros(100)
    errors[0] = 400
    assert change(design, rate_of(errors), baseline).verdict == "no clear change"
    errors[1:20] = 1
    assert regressions({"wer": change(design, rate_of(errors), baseline)}, MARGINS) == ["wer"]


@pytest.mark.parametrize("clips", [3, 5, 9, 10, 12, 100, 3000])
def test_a_gross_regression_fails_at_any_size(clips):
    bad, good, same = rate_of(np.full(clips, 10)), rate_of(np.zeros(clips)), mean_of(np.full(clips, 0.5))
    pairs = dict.fromkeys(("wer", "cer"), Pair(bad, good, False)) | dict.fromkeys(
        ("sim", "mos"), Pair(same, same, True)
    )
    assert regressions(compare(one_voice(clips), pairs), MARGINS) == ["wer", "cer"]
    assert change(one_voice(clips), good, bad).verdict == "better"


@pytest.mark.parametrize(("clips", "worse"), [(2, 2), (3, 3), (100, 4)])
def test_a_few_clips_with_one_more_error_prove_nothing(clips, worse):
    found = change(one_voice(clips), rate_of(np.arange(clips) < worse), rate_of(np.zeros(clips)))
    assert found.verdict == "no clear change"


def test_only_shared_rows_count():
    found = change(one_voice(3), mean_of([1, np.nan, 5]), mean_of([2, 9, np.nan]))
    assert found == Change(1, 2, Estimate(value=-1, ci=None, n=1), "no clear change", 1, None)
    assert change(one_voice(2), mean_of([1, np.nan]), mean_of([np.nan, 1])).difference.value is None


def test_a_difference_of_ratios_with_other_denominators():
    found = difference(one_voice(3), rate_of([1, 2, 3], [10, 10, 10]), rate_of([1, 0, 1], [5, 20, 15]))
    assert found.value == pytest.approx(6 / 30 - 2 / 40)


def test_the_interval_of_a_gap_covers():
    rng = np.random.default_rng(0)
    corpora = (Corpus(rng, 40, 200) for _ in range(400))
    hits = [covers(difference(each.design, each.run(0.1)["wer"], each.run()["wer"]), 0.05) for each in corpora]
    assert 0.92 <= np.mean(hits) <= 0.98


def test_a_slower_tail_shows_in_the_p95_and_not_in_the_median():
    rng = np.random.default_rng(0)
    before, after = rng.lognormal(0, 0.3, (2, 400))
    after = np.where(after > np.quantile(after, 0.85), 2 * after, after)
    median, p95 = (change(one_voice(400), mean_of(after), mean_of(before), quantile=q) for q in (0.5, 0.95))
    assert (median.verdict, p95.verdict) == ("no clear change", "worse")
    assert (p95.candidate, p95.baseline) == (np.quantile(after, 0.95), np.quantile(before, 0.95))


def test_equal_latencies_seldom_differ():
    rng = np.random.default_rng(0)
    runs = (map(mean_of, rng.lognormal(0, 0.4, (2, 40))) for _ in range(300))
    assert np.mean([change(one_voice(40), *run, quantile=0.9).verdict == "worse" for run in runs]) <= 0.04


def test_regressions_apply_holm_and_the_margin():
    def loss(p, size=0.1, verdict="worse"):
        return Change(size, 0, Estimate(value=size, ci=(0, 1), n=50), verdict, p, None)

    margins = dict.fromkeys("abc", 0.01)
    assert regressions({"a": loss(0.016), "b": loss(0.024), "c": loss(0.9)}, margins) == ["a", "b"]
    assert regressions({"a": loss(0.02), "b": loss(0.021), "c": loss(0.9)}, margins) == []
    assert regressions({"a": loss(0.001, size=0.01), "ungated": loss(0.001)}, margins) == []
    assert regressions({"a": loss(0.04, verdict="no clear change")}, margins) == []


@given(st.lists(st.sampled_from([0, 0, 1, 1, 1, 2, -1, 0.3]), min_size=2, max_size=30), st.booleans())
def test_verdict_interval_and_p_value_agree(gaps, higher_is_better):
    design, a, b = one_voice(len(gaps)), mean_of(gaps), mean_of(np.zeros(len(gaps)))
    found = change(design, a, b, higher_is_better)
    low, high = found.difference.ci
    assert (found.verdict == "worse") == (found.p_worse <= 0.025) == (high < 0 if higher_is_better else low > 0)
