"""Every rating here is simulated."""

import numpy as np
import pytest
from scipy import stats

from support.simulation import covers
from ttsjudge.listening import Rating, Study
from ttsjudge.metrics.agreement import correlate
from ttsjudge.metrics.listeners import analyse, mean


def panel(rng, raters, sentences, centre=3.0, system="a", share=1.0, bias=0.4):
    """Raters and sentences each shift the score; every rater hears `share` of the sentences."""
    shifts = rng.normal(0, bias, (raters, 1)) + rng.normal(0, bias * 0.75, sentences)
    scores = np.clip(np.round(centre + shifts + rng.normal(0, 0.7, shifts.shape)), 1, 5)
    return [Rating(f"r{r}", f"u{u}", system, scores[r, u]) for r, u in np.argwhere(rng.random(scores.shape) < share)]


@pytest.mark.parametrize(("raters", "utts"), [("abcde", "uuuuu"), ("rrrrr", "abcde"), ("abcde", "vwxyz")])
def test_five_ratings_get_the_t_interval(raters, utts):
    ratings = [Rating(rater, utt, "a", score) for rater, utt, score in zip(raters, utts, (4, 5, 3, 4, 4), strict=True)]
    [result] = analyse(ratings, {}, {}).results
    assert (result.score.value, *result.score.ci) == pytest.approx((4, 3.12, 4.88), abs=0.005)


@pytest.mark.parametrize(
    ("raters", "sentences", "share", "bias"), [(5, 20, 1, 0.4), (12, 12, 1, 0.4), (25, 25, 0.2, 0.4), (12, 12, 1, 0.1)]
)
def test_mos_intervals_hold_for_other_raters_and_sentences(raters, sentences, share, bias):
    rng = np.random.default_rng(0)
    panels = (panel(rng, raters, sentences, share=share, bias=bias) for _ in range(300))
    coverage = np.mean([covers(mean(ratings, (1, 5)), 3) for ratings in panels])
    print(f"{raters} raters, {sentences} sentences, share {share}, bias {bias}: MOS covered {coverage:.1%}")
    assert 0.92 <= coverage <= 0.99


def test_unanimous_and_single_ratings():
    assert mean([Rating("r", "u", "a", 4)], (1, 5)).ci is None
    low, high = mean([Rating(f"r{i}", "u", "a", 5) for i in range(20)], (1, 5)).ci
    assert 4.7 < low < high == 5


def test_a_pair_played_in_both_orders_is_one_result():
    ratings = [Rating("r1", "u", "b", -2, "cmos", "a"), Rating("r2", "u", "a", 1, "cmos", "b")]
    [result] = analyse(ratings, {}, {}).results
    assert (result.system, result.other, result.score.value) == ("a", "b", 1.5)
    assert analyse(ratings[:1], {}, {}).results[0].system == "b"


@pytest.mark.parametrize(("wins", "losses"), [(15, 5), (10, 10), (0, 7)])
def test_preference_gets_the_binomial_test(wins, losses):
    votes = [1] * wins + [-1] * losses + [0] * 3
    [result] = analyse([Rating(f"r{i}", "u", "a", vote, "ab", "b") for i, vote in enumerate(votes)], {}, {}).results
    exact = stats.binomtest(wins, wins + losses)
    assert result.votes.model_dump() == {
        "wins": wins,
        "losses": losses,
        "ties": 3,
        "p_value": pytest.approx(exact.pvalue),
    }
    assert result.score.value == exact.statistic
    assert result.score.ci == pytest.approx(exact.proportion_ci(), abs=0.05)


def test_all_ties_give_no_preference():
    [result] = analyse([Rating("r", "u", "a", 0, "ab", "b")], {}, {}).results
    assert (result.score.value, result.votes.p_value) == (None, 1)


def test_mushra_leaves_out_raters_who_miss_the_hidden_reference():
    ratings = [Rating("careless", "u0", "a", 4)]
    for rater, lapses, score in (("keen", 0, 60), ("borderline", 3, 70), ("careless", 4, 5)):
        for trial in range(20):
            ratings.append(Rating(rater, f"u{trial}", "Hidden Reference", 89 if trial < lapses else 90, "mushra"))
            ratings.append(Rating(rater, f"u{trial}", "a", score, "mushra"))
    study = analyse(ratings, {}, {})
    assert (study.screening.raters, study.screening.excluded) == (3, ["careless"])
    assert {each.test: each.score.value for each in study.results if each.system == "a"} == {"mos": 4, "mushra": 65}
    unscreened = analyse([rating for rating in ratings if rating.system == "a"], {}, {})
    assert unscreened.screening is None
    assert "not screened" in unscreened.notes[0]


def test_worked_rank_correlations():
    found = correlate([1, 2, 3, 4], [1, 3, 2, 4])
    assert (found.spearman.value, found.kendall.value) == pytest.approx((0.8, 0.667), abs=0.0005)
    assert found.pearson.ci is None
    assert correlate([1, 2, 3], [4, 4, 4]).pearson.value is None


def test_correlations_with_ties_equal_scipy():
    x = np.random.default_rng(0).integers(0, 5, 60)
    y = x + np.random.default_rng(1).integers(0, 5, 60)
    expected = [test(x, y).statistic for test in (stats.pearsonr, stats.spearmanr, stats.kendalltau)]
    assert [each.value for each in correlate(x, y)] == pytest.approx(expected)


def test_five_systems_in_perfect_order_still_leave_doubt():
    found = correlate([1, 2, 3, 4, 5], [1, 2.5, 3, 3.2, 5])
    assert found.spearman.ci[0] < 0.3
    assert found.kendall.ci[0] < 0.3


def test_clips_of_one_sentence_do_not_count_as_independent():
    x = np.random.default_rng(0).normal(size=40)
    y = x + np.random.default_rng(1).normal(size=40)
    copies = correlate(np.tile(x, 10), np.tile(y, 10), [str(i % 40) for i in range(400)])
    assert copies.pearson.ci == pytest.approx(correlate(x, y).pearson.ci, abs=0.08)


def test_a_whole_study():
    rng = np.random.default_rng(0)
    quality = {f"s{i}": 2 + 0.4 * i for i in range(6)}
    ratings, automatic = panel(rng, 3, 80, 4.5, "human"), {}
    for system, centre in quality.items():
        ratings += (rated := panel(rng, 3, 80, centre, system, bias=0.1))
        heard = np.reshape([rating.score for rating in rated], (3, 80)).mean(0)
        automatic[system] = {"wer": {f"u{u}": (5 - heard[u] + rng.normal(0, 0.3)) / 20 for u in range(79)}}
    values = {system: {"wer": np.mean(list(each["wer"].values()))} for system, each in automatic.items()}
    study = analyse(ratings, automatic, values)
    clip, system = study.agreement
    assert [each.system for each in study.results] == ["human", *quality]
    assert (clip.level, clip.n, len(clip.points), system.level, system.n) == ("clip", 474, 400, "system", 6)
    assert clip.pearson.ci[1] < -0.85
    assert system.kendall.value == pytest.approx(-1)
    assert "'human'" in study.notes[0]
    assert "1 of the 80 rated clips of 's0'" in study.notes[1]
    assert Study.model_validate_json(study.model_dump_json()) == study == analyse(ratings[::-1], automatic, values)


def test_cmos_is_correlated_with_the_difference_in_the_metric():
    ratings = [Rating("r", f"u{u}", "a", u - 2, "cmos", "b") for u in range(5)]
    automatic = {"a": {"mos": {f"u{u}": 4.0 for u in range(5)}}, "b": {"mos": {f"u{u}": 4 - u / 4 for u in range(4)}}}
    [clip] = analyse(ratings, automatic, {}).agreement
    assert [(point.automatic, point.listeners) for point in clip.points] == [(0, -2), (0.25, -1), (0.5, 0), (0.75, 1)]
