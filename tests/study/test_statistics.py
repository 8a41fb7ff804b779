import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from luncosim_core.readings import RequirementResult
from luncosim_core.studies import SearchRun
from luncosim_runtime.study.draws import Normal, share_of, shuffled
from luncosim_runtime.study.search import find_threshold
from luncosim_runtime.study.statistics import influence, ranks, spread_of, swing, wilson
from luncosim_runtime.study.studyfile import read_study_file


@pytest.mark.parametrize(("passes", "runs"), [(0, 1), (0, 40), (7, 20), (499, 500), (500, 500)])
def test_the_interval_is_wilsons(passes, runs):
    assert wilson(passes, runs) == pytest.approx(tuple(stats.binomtest(passes, runs).proportion_ci(method="wilson")))


@pytest.mark.parametrize("share", [1e-6, 0.2, 0.5, 0.999])
def test_a_bounded_normal_is_truncated(share):
    assert Normal(10, 2, 9, 16).quantile(share) == pytest.approx(stats.truncnorm(-0.5, 3, 10, 2).ppf(share))


def test_draws_are_uniform_and_independent():
    one, other = ([share_of(7, name, number) for number in range(2000)] for name in "ab")
    assert stats.kstest(one, "uniform").pvalue > 0.01
    assert stats.spearmanr(one, other).pvalue > 0.01


@pytest.mark.parametrize("count", [1, 2, 5, 64, 300])
def test_a_shuffle_misses_nothing(count):
    assert sorted(shuffled(index, count, "key") for index in range(count)) == list(range(count))


@given(st.lists(st.floats(-1e9, 1e9, allow_subnormal=False), min_size=1, max_size=30))
def test_no_bin_mixes_passes_and_failures(margins):
    spread = spread_of(np.array(margins))
    assert sum(spread.counts) == len(margins) and len(spread.edges) == len(spread.counts) + 1
    below = sum(count for edge, count in zip(spread.edges, spread.counts, strict=False) if edge < 0)
    assert below == sum(margin < 0 for margin in margins)


def effect(given, outcome, is_choice=False):
    return influence(ranks(given), ranks(outcome), is_choice=is_choice, chance=0.01)


def test_a_trend_is_spearmans_correlation():
    x, noise = np.random.default_rng(1).normal(size=(2, 400))
    assert effect(x, noise - x) == (pytest.approx(-stats.spearmanr(x, noise - x).statistic, abs=0.01), -1)


def test_an_effect_that_turns_round_and_a_choice_have_no_direction():
    x = np.random.default_rng(2).uniform(-1, 1, 300)
    choice = np.arange(300) % 3.0
    assert effect(x, x**2) == (pytest.approx(1, abs=0.06), 0)
    assert effect(choice, choice * 5 + x, is_choice=True) == (pytest.approx(math.sqrt(8 / 9), abs=0.01), 0)


def test_a_swing_is_over_the_inputs_range():
    x, noise = np.random.default_rng(4).uniform(0, 2, (2, 4000))
    assert swing(x, 3 * x + noise, is_grid=False, is_trend=True) == pytest.approx(6, abs=0.1)
    assert swing(x, abs(x - 1), is_grid=False, is_trend=False) == pytest.approx(0.75, abs=0.05)  # between eighths


def test_noise_is_seldom_an_influence():
    random = np.random.default_rng(3)
    assert sum(effect(*random.normal(size=(2, 100))) is not None for _ in range(400)) <= 8


def searched(tmp_path, passes):
    (file := tmp_path / "a.yaml").write_text("case: A\nsearch: {vary: /A.b, between: [0, 8], requirement: R}")
    run = lambda values: [SearchRun(0, value, "pass" if passes(value) else "fail", None) for value in values]  # noqa: E731
    return find_threshold(read_study_file(file).search, run, lambda probe: RequirementResult("R", "r", probe.status))


def test_a_search_says_when_the_verdict_changes_twice(tmp_path):
    found = searched(tmp_path, lambda value: not 2.3 < value < 5.5)
    assert 2.3 - 8e-4 <= found.passes_at <= 2.3 < found.fails_at <= 2.3 + 8e-4
    assert "also changes between 5 and 6" in found.note


def test_a_search_invents_no_threshold(tmp_path):
    found = searched(tmp_path, lambda _: False)
    assert (found.passes_at, found.fails_at) == (None, None) and "fail at all 9" in found.note
