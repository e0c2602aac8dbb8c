"""The chapters' checks: what they print, and that each kind can fail."""

import numpy as np
import pytest

from ewnn.plots import Estimate, check, mean


def test_it_shows_both_sides_and_the_verdict(capsys):
    check("V", formula=0.0405, by_hand=Estimate(0.04091, 0.0004))
    assert capsys.readouterr().out == "V:  formula 0.0405    by hand 0.04091 ± 0.00040    agree\n"


@pytest.mark.parametrize(("relation", "verdict"), [("!=", "differ"), ("<", "holds"), ("<=", "holds")])
def test_a_known_difference_does_not_read_as_a_success(capsys, relation, verdict):
    check("V", relation, theory=1, simulation=2)
    assert capsys.readouterr().out.endswith(f"    {verdict}\n")


def test_an_allowance_is_shown(capsys):
    check("V", a=1, b=1.05, rtol=0.1)
    assert "agree (allowing 0.1)" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("relation", "passes"), [("=", [0]), ("!=", [-1, 1]), ("<", [1]), ("<=", [0, 1])], ids=str
)
@pytest.mark.parametrize("side", [-1, 0, 1])
def test_each_relation_turns_at_four_standard_errors(relation, passes, side):
    sides = {"a": Estimate(0, 0.6), "b": Estimate(4.1 * side or 3.9, 0.8)}
    if side in passes:
        check("x", relation, **sides)
    else:
        with pytest.raises(AssertionError, match="should be"):
            check("x", relation, **sides)


@pytest.mark.parametrize("relation", ["=", "!=", "<", "<="])
@pytest.mark.parametrize("bad", [np.nan, Estimate(2, np.nan)])
def test_nan_never_passes(relation, bad):
    with pytest.raises(AssertionError):
        check("x", relation, a=1, b=bad)


def test_one_wrong_entry_fails_an_array_and_is_the_one_shown():
    with pytest.raises(AssertionError, match=r"worst of 3.*a 2 +b 2.1"):
        check("x", a=[1, 2, 3], b=[1, 2.1, 3])


def test_infinity_equals_only_itself():
    check("x", a=np.inf, b=np.inf)
    with pytest.raises(AssertionError):
        check("x", a=np.inf, b=1)


def test_a_check_of_nothing_is_refused():
    with pytest.raises(ValueError, match="nothing to compare"):
        check("x", a=[], b=[])
    with pytest.raises(ValueError, match="two named values"):
        check("x", a=1)
    with pytest.raises(ValueError, match="at least 2 samples"):
        mean([1.0])


def test_the_mean_and_its_error():
    assert mean([1, 2, 6]) == pytest.approx((3, np.sqrt(7 / 3)))
