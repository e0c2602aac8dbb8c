"""The widgets' Python side. tests/book/test_widgets.py moves their controls in a browser."""

import base64
import itertools
import json
import subprocess
import sys
import warnings

import ipywidgets
import numpy as np
import pandas as pd
import pytest

import ewnn
from ewnn import widgets
from ewnn.widgets._figure import pack

MODEL = ewnn.Model(activation="he23", gamma=0.5, delta=1.25)


def frames(figure):
    """What the browser is sent, with its arrays put back."""
    data = json.loads(figure.plot.data)
    return json.loads(
        json.dumps(data["content"]["frames"]),
        object_hook=lambda value: data["arrays"][value["array"]] if "array" in value else value,
    )


def curve(panel, label):
    (found,) = [
        curve
        for curve in panel["curves"]
        if curve["label"].startswith(label) and "meta" not in curve["label"]
    ]
    return np.array(found["x"], dtype=float), np.array(found["y"], dtype=float)


def button(figure):
    (found,) = [child for child in figure.children if isinstance(child, ipywidgets.Button)]
    return found


def test_pack_writes_valid_json_and_each_array_once():
    values = np.array([1 / 3, np.nan, -np.inf, 1e-20])
    assert json.loads(pack([values, values.copy()])) == {
        "arrays": [[0.333333, None, None, 1e-20]],
        "content": [{"array": 0}, {"array": 0}],
    }


def test_a_widget_carries_a_static_figure_and_follows_its_controls():
    figure = widgets.hermite(ewnn.Activation(np.sin, name="$my <b>sine"))
    assert base64.b64decode(figure._repr_mimebundle_()["image/png"]).startswith(b"\x89PNG")
    x, g = curve(frames(figure)[figure.plot.activation][figure.plot.order][1], "g")
    assert g == pytest.approx((np.sinh(x) - x) / np.e, abs=1e-6)
    figure.controls["order"].value = 1
    assert figure.plot.order == 0


def test_each_spectrum_has_unit_mass():
    for panels in itertools.chain(*frames(widgets.spectrum())):
        x, density = curve(panels[0], "ρ")
        assert np.nansum(np.diff(x) * (density[1:] + density[:-1]) / 2) == pytest.approx(1, abs=0.01)


def test_the_potential_marks_its_own_minimum():
    (panel,) = frames(widgets.potential(MODEL))[39]  # alpha = 2
    qw, information = curve(panel, "landscape")
    assert curve(panel, "minimum")[1].min() == pytest.approx(information.min(), rel=1e-4)
    assert qw[information.argmin()] == pytest.approx(ewnn.solve(MODEL, 2).qw, abs=0.01)


def test_the_potential_offers_round_sample_rates():
    offered = dict(widgets.potential(MODEL, alpha_max=2.37).controls["alpha"].options)
    assert {"0.5", "1", "2"} <= set(offered) and 32 <= len(offered) <= 80


def test_the_static_picture_of_the_branches_is_the_first_view():
    figure = widgets.branches(MODEL)
    box, (panel,) = figure.controls["others"], figure.still
    assert (box.description, box.value) == ("other branches", False)
    assert [line.label for line in panel.curves] == ["universal", "specialisation"] and panel.marks


def test_the_potential_of_another_model_must_be_asked_for_by_name():
    model = MODEL.replace(prior="gaussian")
    with pytest.raises(ValueError, match="theory='paper'"):
        widgets.potential(model)
    (panel,) = frames(widgets.potential(model, theory="paper"))[-1]
    least = ewnn.solve(model, 4, theory="paper").mutual_information
    assert curve(panel, "minimum")[1].min() == pytest.approx(least, rel=1e-5)


def test_the_phase_diagram_cuts_its_table_both_ways():
    grid = itertools.product(["relu"], ["rademacher"], [2.0, 0.5, 1.0], [0.1, 1.0])
    table = pd.DataFrame(grid, columns=["activation", "prior", "gamma", "delta"])
    table = table.assign(alpha_sp=table.gamma + table.delta, spinodal_low=np.nan, spinodal_high=np.inf)
    by_gamma, by_delta = frames(widgets.phase_diagram(table))[0][0][2][0]
    assert curve(by_gamma, "transition")[1] == pytest.approx([0.6, 1.1, 2.1])
    assert curve(by_delta, "transition")[1] == pytest.approx([2.1, 3.0])
    with pytest.raises(ValueError, match="one row for each combination"):
        widgets.phase_diagram(table[1:])
    with pytest.raises(ValueError, match="lacks.*alpha_sp"):
        widgets.phase_diagram(table.drop(columns="alpha_sp"))


@pytest.mark.parametrize("changes", [{"channel": "sign"}, {"readout": [0, 2**0.5]}])
def test_branches_refuses_what_a_browser_cannot_solve(changes):
    with pytest.raises(ValueError, match="live_explorer takes any"):
        widgets.branches(MODEL.replace(**changes))


def test_importing_the_widgets_leaves_scikit_learn_alone():
    program = "import sys, ewnn.widgets; sys.exit('sklearn' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0


@pytest.mark.parametrize(
    "changes", [{"activation": lambda z: np.sin(z) + z**2}, {"channel": "sign"}, {"delta": 0}]
)
def test_the_live_explorer_solves_any_model_anew(changes):
    model = MODEL.replace(**changes)
    figure = widgets.live_explorer(model, alpha_max=20)
    figure.controls["gamma"].value = 1.0
    alpha, error = curve(frames(figure)[0], "specialisation")
    exact = ewnn.solve(model.replace(gamma=1.0), alpha, phase="specialisation").mmse
    assert error == pytest.approx(exact, rel=1e-3, abs=1e-9)


@pytest.mark.parametrize("widget", [widgets.live_explorer, widgets.live_simulation])
@pytest.mark.parametrize(
    ("options", "name", "at_3"), [({}, "unified", 0.043), ({"theory": "paper"}, "paper's", 0.0022)]
)
def test_a_live_curve_is_the_default_one_unless_another_is_asked_for(widget, options, name, at_3):
    (panel,) = frames(widget(MODEL.replace(readout="gaussian"), alpha_max=3, **options))
    assert curve(panel, "specialisation")[1][-1] == pytest.approx(at_3, rel=0.025)  # two digits are given
    assert panel["note"] == f"This is the {name} theory."


@pytest.mark.parametrize("method", ["GAMP-RIE", "Metropolis"])
def test_the_live_simulation_lands_near_the_theory(method):
    figure = widgets.live_simulation(MODEL, alpha_max=1, d=30)
    figure.controls["method"].value = method
    for _ in range(2):
        button(figure).click()
    alpha, error = curve(frames(figure)[0], method)
    assert alpha.size == 12
    ratio = error / ewnn.solve(MODEL, alpha, phase="universal", d=30).mmse
    finite_width = 3 / 15  # corrections of order 1/k
    assert abs(ratio.mean() - 1) < 4 * ratio.std(ddof=1) / np.sqrt(12) + finite_width
    alpha, theory = curve(frames(figure)[0], "universal at d = 30")
    assert theory == pytest.approx(ewnn.solve(MODEL, alpha, phase="universal", d=30).mmse, rel=1e-4)

    figure.controls["gamma"].value = 1.0
    assert not any(line["label"].startswith(method) for line in frames(figure)[0]["curves"])


@pytest.mark.parametrize(("prior", "method"), [("rademacher", "Metropolis"), ("gaussian", "HMC")])
def test_a_chain_is_drawn_as_a_lower_bound(prior, method):
    figure = widgets.live_simulation(MODEL.replace(prior=prior), d=8)
    figure.controls["method"].value, figure.controls["sweeps"].value = method, 30
    button(figure).click()
    line = frames(figure)[0]["curves"][-1]
    assert (line["label"], line["style"]) == (f"{method} from the teacher: lower bounds", "bounds")
    assert len(line["y"]) == 6


def test_a_warning_that_every_point_gives_is_shown_once(monkeypatch):
    def generate_with_a_warning(model, d, alpha, seed):
        warnings.warn(f"take care: at {alpha}", stacklevel=1)
        return generate(model, d, alpha, seed=seed)

    generate = ewnn.generate
    monkeypatch.setattr(ewnn, "generate", generate_with_a_warning)
    figure = widgets.live_simulation(MODEL, d=8)
    button(figure).click()
    assert figure.status.value.count("Warning: take care") == 1


def test_a_refused_simulation_says_why_and_keeps_the_theory():
    figure = widgets.live_simulation(MODEL, alpha_max=1, d=8)
    figure.controls["method"].value = "find_teacher"  # it needs more samples
    button(figure).click()
    assert figure.status.value.startswith("Error") and frames(figure) and not button(figure).disabled


def test_an_interrupted_simulation_keeps_its_points(monkeypatch):
    figure = widgets.live_simulation(MODEL, d=8)

    def generate_until_interrupted(model, d, alpha, seed):
        assert button(figure).disabled
        if alpha > 1:
            raise KeyboardInterrupt
        return generate(model, d, alpha, seed=seed)

    generate = ewnn.generate
    monkeypatch.setattr(ewnn, "generate", generate_until_interrupted)
    button(figure).click()
    assert curve(frames(figure)[0], "GAMP-RIE")[0].size == 3
    assert figure.status.value == "Interrupted." and not button(figure).disabled


@pytest.mark.parametrize("method", ["Adam", "find_teacher"])
def test_the_live_simulation_runs_the_trainers(method):
    figure = widgets.live_simulation(MODEL, alpha_max=2, d=20)
    figure.controls["method"].value, figure.controls["sweeps"].value = method, 30
    button(figure).click()
    alpha, error = curve(frames(figure)[0], method)
    # The least rate has too few samples for the search, which must not cost it the other five.
    assert alpha.size == (6 if method == "Adam" else 5) and (error > 0).all()
    assert ("at least 100 samples" in figure.status.value) == (method == "find_teacher")


@pytest.mark.parametrize(
    ("changes", "others"),
    [
        ({"prior": "gaussian"}, {"HMC"}),
        ({"prior": "gaussian", "delta": 0}, set()),
        ({"channel": "sign", "delta": 0}, set()),
    ],
)
def test_a_method_is_offered_only_for_a_model_that_it_takes(changes, others):
    offered = dict(widgets.live_simulation(MODEL.replace(**changes)).controls["method"].options)
    assert set(offered) == {"GAMP-RIE", "Adam", *others}


def test_a_log_axis_stays_with_its_curve_when_the_error_underflows():
    figure = widgets.live_explorer(ewnn.Model("relu", 0.5, delta=0.001))
    figure.controls["scale"].value = "log"
    bottom, top = frames(figure)[0]["ylim"]
    assert 1e-8 < bottom < 0.09 < top < 1


def test_a_live_slider_uses_the_digits_that_it_shows():
    figure = widgets.live_explorer(MODEL)
    figure.controls["gamma"].value = 0.70049
    alpha, error = curve(frames(figure)[0], "universal")
    assert error == pytest.approx(
        ewnn.solve(MODEL.replace(gamma=0.7), alpha, phase="universal").mmse, rel=2e-5
    )


def test_the_race_ends_at_its_last_epoch():
    figure = widgets.race(MODEL, alphas=[2], d=12, epochs=5)
    run = json.loads(figure.plot.data)["content"]["runs"]["2"]
    assert run["epochs"] == [1, 2, 3, 4, 5] and run["outcome"].startswith("After 5 epochs")
    assert [len(counts) for counts in run["found"].values()] == [5, 5]


def test_the_race_refuses_what_the_search_does():
    with pytest.raises(ValueError, match="binary weights"):
        widgets.race(MODEL.replace(prior="gaussian"), d=20)
    with pytest.raises(ValueError, match="at least one"):
        widgets.race(MODEL, alphas=[])


def test_the_explorer_refuses_runs_that_are_not_results():
    with pytest.raises(ValueError, match="lack the columns.*mmse"):
        widgets.explorer(runs=pd.DataFrame({"alpha": [1.0]}))
