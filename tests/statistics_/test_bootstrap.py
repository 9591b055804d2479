import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from support.simulation import Corpus, covers, mean_of, one_voice, own_speakers, rate_of
from ttsjudge.metrics.bootstrap import Design, Series
from ttsjudge.metrics.paired import Pair, compare, difference
from ttsjudge.protocols import Resampling


@pytest.mark.parametrize(("speakers", "clips"), [(10, 80), (40, 200), (200, 600), (1, 100), (4, 40)])
def test_intervals_cover_the_truth_95_times_in_100(speakers, clips):
    rng = np.random.default_rng(speakers)
    hits = []
    for _ in range(1500):
        corpus = Corpus(rng, speakers, clips)
        run = corpus.run()
        found = corpus.design.estimates({name: run[name] for name in ("wer", "sim")})
        hits.append((covers(found["wer"], Corpus.WER), covers(found["sim"], Corpus.SIM)))
    wer, sim = np.mean(hits, axis=0)
    print(f"{speakers} speakers, {clips} clips: WER covered {wer:.1%}, SIM {sim:.1%}")
    assert 0.93 <= wer <= 0.97
    assert 0.93 <= sim <= 0.97


def test_ten_speakers_are_resampled_and_nine_are_fixed_voices():
    def width(speakers):
        voice = np.repeat(np.arange(speakers), 20)
        design = Design([str(each) for each in voice])
        low, high = design.estimate(mean_of(voice + np.random.default_rng(0).normal(0, 0.1, len(voice)))).ci
        return design.scheme, high - low

    assert width(10) == ("speakers", pytest.approx(4.3, rel=0.15))
    assert width(9) == ("clips within speakers", pytest.approx(0.03, rel=0.15))


def test_the_percentile_method_is_the_plain_bootstrap_of_speakers():
    corpus = Corpus(np.random.default_rng(0), 333, 900)
    wer = corpus.run()["wer"]
    picks = np.random.default_rng(20260725).integers(0, 333, (2000, 333))
    errors, words = (np.bincount(corpus.speaker, column)[picks].sum(1) for column in wer[:2])
    design = Design([f"{each:03}" for each in corpus.speaker], Resampling("percentile"))
    assert design.estimate(wer).ci == pytest.approx(np.quantile(errors / words, [0.025, 0.975]), abs=1e-15)


@pytest.mark.parametrize("method", ["studentised", "percentile"])
@pytest.mark.parametrize("speakers", [["voice"] * 50, [str(i % 10) for i in range(50)]])
def test_a_perfect_run_gets_the_binomial_bound(speakers, method):
    design = Design(speakers, Resampling(method))
    assert design.estimate(rate_of(np.zeros(50))).ci == pytest.approx((0, 1 - 0.025 ** (1 / 500)))
    assert design.estimate(mean_of(np.ones(50), (0, 1))).ci == pytest.approx((0.025 ** (1 / 50), 1))


@pytest.mark.parametrize("wrong", range(1, 8))
def test_rare_errors_get_about_the_exact_interval(wrong):
    low, high = one_voice(200).estimate(rate_of(np.arange(200) < wrong)).ci
    exact = stats.binomtest(wrong, 2000).proportion_ci()
    assert 0 <= low < wrong / 2000
    assert high == pytest.approx(exact.high, rel=0.4)


def test_tiny_sets():
    assert one_voice(0).estimate(mean_of([])).model_dump() == {"value": None, "ci": None, "n": 0}
    assert one_voice(2).estimate(mean_of([np.nan, 3])).model_dump() == {"value": 3, "ci": None, "n": 1}
    assert one_voice(2).estimate(rate_of([0, 0], words=0)).value is None
    for design in (one_voice(5), own_speakers(5)):
        assert design.estimate(mean_of([4, 5, 3, 4, 4])).ci == pytest.approx((3.12, 4.88), abs=0.005)


def test_a_speaker_with_one_clip_still_adds_variance():
    design = Design(["a"] * 12 + ["b"])
    low, high = design.estimate(mean_of([0.5] * 12 + [0.9])).ci
    assert low < 0.53 < 0.56 < high


def test_rows_without_a_value_are_as_if_absent():
    corpus = Corpus(np.random.default_rng(1), 40, 200)
    sim, kept = corpus.run()["sim"], corpus.speaker % 3 > 0
    without = Design([f"s{each:04}" for each in corpus.speaker[kept]]).estimate(mean_of(sim.num[kept]))
    assert corpus.design.estimate(mean_of(np.where(kept, sim.num, np.nan))) == without


@pytest.mark.parametrize("voices", [1, 3, 50_000])
def test_a_large_set_matches_normal_theory_in_little_memory(voices):
    values = np.random.default_rng(2).gamma(2, 1, 50_000)
    design = Design([str(i % voices) for i in range(50_000)])
    tracemalloc.start()
    low, high = design.estimate(mean_of(values)).ci
    compare(design, {"p95": Pair(mean_of(values), mean_of(values[::-1]), False, 0.95)})
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert high - low == pytest.approx(2 * 1.96 * stats.sem(values), rel=0.07)
    assert peak < 30e6


@pytest.mark.parametrize(("speakers", "q"), [(1, 0.5), (1, 0.95), (40, 0.5), (40, 0.9)])
def test_quantile_intervals_cover(speakers, q):
    rng = np.random.default_rng(3)
    truth = np.exp(np.hypot(0.4, 0.2 * (speakers > 1)) * stats.norm.ppf(q))
    hits = []
    for _ in range(400):
        corpus = Corpus(rng, speakers, 200)
        hits.append(covers(corpus.design.quantile(np.exp(corpus.by_speaker(0.2) + rng.normal(0, 0.4, 200)), q), truth))
    assert 0.93 <= np.mean(hits) <= 0.99


def test_a_quantile_has_no_interval_until_the_sample_can_bound_it():
    assert one_voice(3).quantile([1, np.nan, 3], 0.5).model_dump() == {"value": 2, "ci": None, "n": 2}
    assert one_voice(1).quantile([np.nan], 0.5).value is None
    assert one_voice(71).quantile(np.arange(71), 0.95).ci is None
    assert one_voice(72).quantile(np.arange(72), 0.95).ci[1] == 71


errors = st.one_of(st.just(np.nan), st.integers(0, 3), st.sampled_from([0.1, 0.7, 400]))


@settings(max_examples=60)
@given(
    st.integers(1, 30), st.lists(st.tuples(errors, errors, st.integers(0, 20)), min_size=1, max_size=40), st.randoms()
)
@pytest.mark.filterwarnings("error")
def test_any_rows_in_any_order_give_the_same_finite_answer(voices, table, random):
    def answers(rows):
        design = Design([speaker for speaker, *_ in rows])
        a, b, words = np.array([rest for _, *rest in rows], float).T
        a, b = Series(a, words, (0, np.inf)), Series(b, words, (0, np.inf))
        changes = compare(design, {"ratio": Pair(a, b, False), "p90": Pair(a, b, True, 0.9)})
        differences = [change.difference for change in changes.values()]
        return [design.estimate(a), design.quantile(a.num, 0.5), difference(design, a, b), *differences]

    rows = [(str(random.randrange(voices)), *row) for row in table]
    found = answers(rows)
    assert found == answers(random.sample(rows, len(rows)))
    assert all(-np.inf < each.ci[0] <= each.value <= each.ci[1] < np.inf for each in found if each.ci)
