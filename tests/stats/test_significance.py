import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats as scipy_stats
from statsmodels.stats.contingency_tables import StratifiedTable
from statsmodels.stats.multitest import multipletests

from fairaudit.stats import Share, StrataTables, fisher_exact, holm, p_value, ratio, z_score

shares = st.integers(1, 300).flatmap(lambda n: st.builds(Share, st.integers(0, n), st.just(n)))


@pytest.mark.parametrize(
    ("first", "second", "z", "fisher"),
    [((170, 390), (412, 797), -2.623, 0.0094), ((12, 40), (48, 80), -3.0984, 0.00341)],
    ids=["New York City", "Uniform Guidelines"],
)
def test_published_examples(first, second, z, fisher):
    assert z_score(Share(*first), Share(*second)) == pytest.approx(z, abs=5e-4)
    assert fisher_exact(Share(*first), Share(*second)) == pytest.approx(fisher, rel=5e-3)


def test_small_counts_get_fishers_test_and_large_ones_the_z_test():
    assert p_value(Share(7, 17), Share(215, 412)) == pytest.approx(0.4605, abs=1e-4)
    assert p_value(Share(170, 390), Share(412, 797)) == pytest.approx(2 * scipy_stats.norm.sf(2.623), abs=2e-5)


@given(shares, shares)
def test_fisher_agrees_with_scipy(first, second):
    table = [[each.count, each.total - each.count] for each in (first, second)]
    assert fisher_exact(first, second) == pytest.approx(scipy_stats.fisher_exact(table).pvalue, rel=1e-6)


@given(st.lists(st.floats(0, 1), min_size=1, max_size=30))
def test_holm_agrees_with_statsmodels(p_values):
    assert holm(p_values) == pytest.approx(multipletests(p_values, method="holm")[1])


def test_berkeley_admissions():
    women = np.array([[89, 17, 202, 131, 94, 24], [108, 25, 593, 375, 393, 341]], dtype=float)
    men = np.array([[512, 353, 120, 138, 53, 22], [825, 560, 325, 417, 191, 373]], dtype=float)
    tables = StrataTables(*women, *men)
    assert ratio(*tables.shares()).value == pytest.approx(1.0583, abs=1e-4)
    assert tables.chi_square(continuity=False) == pytest.approx(1.5246, abs=1e-4)
    assert (tables.chi_square(), tables.p_value()) == pytest.approx((1.4269, 0.2323), abs=1e-4)
    assert tables.breslow_day() == pytest.approx((18.8255, 0.00207), abs=1e-4)


@pytest.mark.parametrize("seed", range(5))
def test_strata_agree_with_statsmodels(seed):
    random = np.random.default_rng(seed)
    n1, n2 = random.integers(40, 200, (2, 6)).astype(float)
    k1, k2 = (random.binomial(n.astype(int), random.uniform(0.3, 0.7, 6)).astype(float) for n in (n1, n2))
    ours, theirs = StrataTables(k1, n1, k2, n2), StratifiedTable(np.array([[k1, n1 - k1], [k2, n2 - k2]]))
    assert ratio(*ours.shares()).value == pytest.approx(theirs.riskratio_pooled)
    assert ours.chi_square(continuity=False) == pytest.approx(theirs.test_null_odds().statistic)
    assert ours.breslow_day()[0] == pytest.approx(theirs.test_equal_odds().statistic)
