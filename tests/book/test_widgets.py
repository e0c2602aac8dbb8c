"""The widgets on the static site: typed into, dragged and tapped in a real browser, against the package."""

import io
import itertools
import re
from xml.etree import ElementTree

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

import ewnn
from book.tools import ROOT
from book.tools.chapters import pages
from ewnn import widgets
from ewnn.model.functions import FUNCTIONS, POLYNOMIALS
from ewnn.theory.threshold import threshold_or_inf
from ewnn.widgets._computed import curve as computed_curve

WITH_WIDGETS = [
    page.path for page in pages() if page.is_chapter and "widgets." in page.source.read_text(encoding="utf-8")
]
DRAWING = "figure => [...figure.querySelectorAll('.ewnn-area path')].map(p => p.getAttribute('d')).join()"
TIP = "figure => [...figure.querySelector('.ewnn-tip').children].map(row => row.textContent.split(': '))"
POINT = """([figure, share]) => {
    const svg = figure.querySelector('.ewnn-panel > svg'), area = svg.querySelector('.ewnn-area');
    const left = svg.getBoundingClientRect().left + area.x.baseVal.value;
    svg.dispatchEvent(new PointerEvent('pointermove', {clientX: left + share * area.width.baseVal.value}));
}"""
MENUS = ("activation", "prior", "readout")
OTHER_SOLUTIONS = {
    "universal, metastable": {"phase": "universal"},
    "specialisation, metastable": {"phase": "specialisation"},
    "if no unit were learnt": {"phase": "universal"},
    "the paper's theory": {"theory": "paper"},
}
TANH = "?activation=tanh&prior=rademacher&readout=ones&gamma=0.3&delta=0.05&alpha_max=12"


class Widget:
    def __init__(self, tab, number=0):
        self.tab, self.figure = tab, tab.locator("figure:has(.ewnn-plot)").nth(number)
        self.legend, self.notes = (
            self.figure.locator(".ewnn-legend").first,
            self.figure.locator(".ewnn-notes"),
        )

    def control(self, name):
        return self.figure.locator(f".ewnn-is-{name}")

    def readout(self, name):
        return self.control(name).locator(".widget-readout")

    def set(self, **settings):
        for name, value in settings.items():
            if (menu := self.control(name).locator("select")).count():
                menu.select_option(label=value)
            else:
                self.readout(name).fill(str(value))
                self.readout(name).press("Enter")

    def value(self, name):
        return float(self.readout(name).text_content())

    def press(self, label):
        self.figure.get_by_role("button", name=label).click()

    def read(self, share):
        """The x and the labelled values that appear under a pointer this far along the axis."""
        self.tab.evaluate(POINT, [self.figure.element_handle(), share])
        (_, x), *rows = self.figure.evaluate(TIP)
        return float(x), {label: 0 if "below" in value else float(value.split()[0]) for label, value in rows}

    def download(self, label):
        with self.tab.expect_download() as download:
            self.press(label)
        return download.value.path().read_text(encoding="utf-8-sig")

    def table(self):
        return pd.read_csv(io.StringIO(self.download("Save CSV")))


def test_every_static_widget_is_in_the_book():
    text = "\n".join(page.source.read_text(encoding="utf-8") for page in pages() if page.path in WITH_WIDGETS)
    used = set(re.findall(r"widgets\.(\w+)\(", text))
    assert used >= {"explorer", "hermite", "spectrum", "potential", "branches", "phase_diagram", "race"}


@pytest.mark.parametrize("path", WITH_WIDGETS)
def test_each_control_has_a_name_and_changes_the_curves(visit, path):
    tab = visit(path)
    for figure in tab.locator("figure:has(.ewnn-plot)").all():
        controls = figure.locator(
            ".ewnn-controls > :not(.widget-checkbox, .ewnn-is-expression, .ewnn-is-channel)"
        ).all()
        assert controls
        for control in controls:
            before, label = figure.evaluate(DRAWING), control.locator("label").text_content()
            if (menu := control.get_by_role("combobox", name=label)).count():
                menu.select_option(index=menu.evaluate("menu => (menu.selectedIndex + 1) % menu.length"))
            else:
                handle = control.get_by_role("slider", name=label)
                for _ in range(2):
                    handle.press("ArrowRight")
                shown = float(control.get_by_role("textbox", name=label).text_content())
                assert float(handle.get_attribute("aria-valuetext")) == shown
            tab.wait_for_function(
                f"([figure, before]) => ({DRAWING})(figure) != before", arg=[figure.element_handle(), before]
            )
            assert "NaN" not in figure.evaluate(DRAWING)
            assert figure.locator(".ewnn-y").count() >= 3


def repeats_the_equilibrium(model, alpha):
    """The specialised solution without overlap can have the universal error, as when μ2 = 0."""
    specialised = ewnn.solve(model, alpha, phase="specialisation").mmse
    return specialised == pytest.approx(ewnn.solve(model, alpha).mmse, rel=1e-6, abs=0)


def check_learning_curve(widget, model, field):
    """The values under the pointer, and the transition in the legend."""
    alpha_sp = ewnn.transition(model)
    for share in (0.01, 0.18, 0.52, 0.99):
        alpha, shown = widget.read(share)
        if alpha == pytest.approx(alpha_sp, rel=0.005) and alpha != float(f"{alpha:.3g}"):
            continue  # the pointer went to the jump itself, which `check_every_point` places
        (winner,) = [label for label in shown if "equilibrium" in label]
        tie = model.activation.name == "linear" or alpha == pytest.approx(alpha_sp, rel=0.01)
        assert winner.startswith(ewnn.solve(model, alpha).phase) or tie
        for label, value in shown.items():
            options = {"phase": "equilibrium"} if label == winner else OTHER_SOLUTIONS[label]
            if label == "specialisation, metastable" and repeats_the_equilibrium(model, alpha):
                options = {"phase": "informed"}
            exact = getattr(ewnn.solve(model, alpha, **options), field)
            assert value == pytest.approx(exact, rel=0.01, abs=1e-12), (model, alpha, label)
    found = re.match(r"αsp = ([\d.e+-]+)", widget.legend.inner_text())
    assert float(found[1]) == pytest.approx(alpha_sp, rel=0.01) if found else alpha_sp > 1e4, model
    found, alpha_1 = re.search(r"α₁ = ([\d.e+-]+)", widget.legend.inner_text()), threshold_or_inf(model)
    assert float(found[1]) == pytest.approx(alpha_1, rel=0.02) if found else alpha_1 > 1e4, model


def floored(values):
    """The explorer gives no digits below 1e-12."""
    return np.maximum(np.asarray(values), 1e-12)


def check_every_point(line, model, field, theory="auto"):
    """A line of the saved table is the equilibrium to 2%. Its jumps may be misplaced by 0.5% in α."""
    alpha, drawn = line.alpha.to_numpy(), floored(line.iloc[:, 3])

    def exact(alpha):
        return floored(getattr(ewnn.solve(model, np.minimum(alpha, 1e4), theory=theory), field))

    jumps = alpha[1:][np.diff(np.log(alpha)) < 2e-5]  # each has a point on either side, saved to six digits
    near = np.isclose(alpha[:, None], jumps, rtol=0.005, atol=0).any(axis=1)
    assert (~near).sum() > 230
    assert drawn[~near] == pytest.approx(exact(alpha[~near]), rel=0.02, abs=0), model
    low, high = np.sort([exact(alpha[near] * side) for side in (0.995, 1.005)], axis=0)
    assert drawn[near] == pytest.approx(drawn[near].clip(low, high), rel=0.02, abs=0), model


def three_digits(rng, low, high):
    """Even in the logarithm, but one time in five an end of the range."""
    spread = np.log(high / low) * np.clip(rng.uniform(-1 / 8, 9 / 8), 0, 1)
    return float(f"{low * np.exp(spread):.3g}")


@pytest.mark.parametrize(
    "turns", [range(16), pytest.param(range(16, 16 + 168), marks=pytest.mark.validate)], ids=["few", "all"]
)
def test_the_explorer_agrees_with_the_solver_off_every_grid(visit, turns):
    widget = Widget(visit("index", "?paper=true&others=true"))
    menus = {name: widget.control(name).locator("option").all_inner_texts() for name in MENUS}
    menus["activation"].remove("typed")  # Python computes its curves: see test_live.py
    assert menus["activation"] == [*FUNCTIONS, *POLYNOMIALS]
    combinations = np.random.default_rng(0).permutation(list(itertools.product(*menus.values()))).tolist()
    for turn in turns:
        rng = np.random.default_rng(turn)
        setting = dict(zip(MENUS, combinations[turn % len(combinations)], strict=True))
        setting |= {"gamma": three_digits(rng, 0.05, 10), "delta": three_digits(rng, 1e-3, 100)}
        model = ewnn.Model(**setting)
        scale = ["linear", "log-log", "log", "log-log"][turn % 4]
        reach = three_digits(rng, 1, 300 if scale == "log-log" else 3)
        alpha_max = f"{np.clip(reach * ewnn.transition(model), 0.01, 1e4):.3g}"
        show, field = [("error", "mmse"), ("mutual information", "mutual_information")][turn % 5 == 2]
        widget.set(**setting, alpha_max=alpha_max, quantity=show, scale=scale)

        check_learning_curve(widget, model, field)
        table = widget.table()
        check_every_point(table[table.curve.isin(["universal", "specialisation"])], model, field)
        theory = ewnn.solve(model, 1).theory
        assert f"This is the {theory}" in widget.notes.inner_text()
        if theory != "paper":
            check_every_point(table[table.curve == "equilibrium"], model, field, "paper")
        assert widget.figure.locator(".ewnn-y").count() >= 3


def test_the_explorer_leaves_the_paper_where_that_is_wrong(visit):
    widget = Widget(visit("index"))
    for activation, prior, readout, delta, alpha, theory, error in [
        ("he23", "rademacher", "gaussian", 1.25, 3, "unified", 0.043),  # the paper's is 0.0022
        ("relu", "gaussian", "ones", 0.1, 5.5, "unified", 0.0120),  # the paper's is 0.0182
        ("he2", "gaussian", "ones", 1.25, 2, "universal", 0.193),
    ]:
        widget.set(activation=activation, prior=prior, readout=readout, delta=delta, alpha_max=2 * alpha)
        expect(widget.notes).to_contain_text(f"This is the {theory} theory")
        expect(widget.legend).not_to_contain_text("paper")
        at, shown = widget.read(0.5)
        assert (at, next(iter(shown.values()))) == pytest.approx((alpha, error), rel=0.02)


def test_a_typed_value_is_used_or_refused_aloud(visit):
    widget = Widget(visit("index"))
    widget.set(activation="tanh", gamma="0.3", delta="0,05")
    expect(widget.legend).to_contain_text("αsp = 0.915")
    for wrong in ("20", "abc", "1,000", ""):
        widget.set(gamma=wrong)
        expect(widget.notes).to_contain_text("width γ must be a number from 0.05 to 10")
        assert float(widget.readout("gamma").text_content()) == 0.3
        expect(widget.legend).to_contain_text("αsp = 0.915")
    widget.set(alpha_min=150, alpha_max=200)  # the least is above the largest for a moment
    assert widget.read(0.5)[0] == 175 and widget.value("alpha_min") == 150

    widget.readout("delta").fill("")
    widget.readout("delta").press_sequentially("1/4\n")  # key by key, since "/" is a shortcut of the page
    assert widget.value("delta") == 0.25
    widget.set(delta="1/0")
    expect(widget.notes).to_contain_text("noise Δ must be a number")

    widget.set(alpha_min=0)
    for name, key, value in [
        ("gamma", "PageUp", 1),
        ("delta", "PageDown", 0.08),
        ("alpha_min", "PageUp", 20),
    ]:
        widget.control(name).get_by_role("slider").press(key)
        assert widget.value(name) == value


def test_a_stepped_slider_refuses_what_it_has_not_stored(visit):
    widget = Widget(visit("theory/denoising"))
    widget.set(gamma=2, snr=1)
    x, shown = widget.read(0.5)
    assert shown["ρ"] == pytest.approx(ewnn.MatrixDenoising(2).density(x, 1), rel=0.005)
    widget.set(gamma=0.3)
    expect(widget.notes).to_contain_text("must be one of 0.1, 0.2, 0.35")
    assert widget.readout("gamma").text_content() == "2"


def test_the_potential_takes_any_sample_rate_in_its_range(visit):
    widget = Widget(visit("theory/specialisation"))
    for typed, shown in [(1, 1), (2, 2), (1.01, 1)]:
        widget.set(alpha=typed)
        assert widget.value("alpha") == shown
        assert ("nearest value" in widget.notes.inner_text()) == (typed != shown)
    widget.control("alpha").get_by_role("slider").press("PageUp")
    assert widget.value("alpha") >= 1.2
    widget.set(alpha=50)
    expect(widget.notes).to_contain_text("must be a number from")


def check_other_branches(widget, model):
    """Each saved point is a solution of the phase and the stability that its label says."""
    table = widget.table()
    labels = {"universal, metastable", "specialisation, metastable", "unstable"}
    assert set(table.curve) == {"universal", "specialisation", *labels}
    alpha_sp = ewnn.transition(model)
    assert table[table.curve == "universal, metastable"].alpha.min() == pytest.approx(alpha_sp, rel=0.02)
    assert table[table.curve == "specialisation, metastable"].alpha.max() == pytest.approx(alpha_sp, rel=0.02)
    for label in labels:
        rows = table[table.curve == label]
        for _, row in rows.iloc[[len(rows) // 3, 2 * len(rows) // 3]].iterrows():
            found = [s for s in ewnn.fixed_points(model, row.alpha) if s.stable == (label != "unstable")]
            errors = [s.mmse for s in found if label == "unstable" or label.startswith(s.phase)]
            assert np.isclose(errors, row["error V"], rtol=0.02).any(), (label, row.alpha)


def test_the_explorer_opens_on_the_equilibrium_and_adds_the_other_branches(visit):
    widget = Widget(tab := visit("index"))
    assert set(widget.table().curve) == {"universal", "specialisation"}
    assert list(widget.read(0.9)[1]) == ["specialisation (equilibrium)"]
    widget.figure.get_by_role("checkbox", name="other branches", exact=True).check()
    tab.wait_for_url(re.compile("others=true"))
    check_other_branches(widget, ewnn.Model("relu", 0.5, delta=0.1))

    # Without order 2, the solution that has no overlap must not pass for the specialised one.
    widget.set(activation="tanh", gamma=0.3, delta=0.05, alpha_max=12)
    model = ewnn.Model("tanh", 0.3, delta=0.05)
    check_other_branches(widget, model)
    assert widget.read(0.914 / 12)[1] == pytest.approx(
        {"specialisation (equilibrium)": 0.00379, "universal, metastable": 0.0274}, rel=0.005
    )
    widget.set(alpha_max=1)
    alpha, shown = widget.read(0.88)
    informed = ewnn.solve(model, alpha, phase="informed").mmse
    assert shown["specialisation, metastable"] == pytest.approx(informed, rel=0.01)

    # This test's Python stands in for the page's.
    tab.expose_function("computedCurve", computed_curve)
    tab.evaluate("() => { ewnnPython.call = (_, request) => computedCurve(request); }")
    widget.set(activation="he23", gamma=0.5, delta=0.1, alpha_max=6, channel="sign")
    widget.press("Compute it")
    expect(widget.notes).to_contain_text("The labels are the signs", timeout=60_000)
    check_other_branches(widget, ewnn.Model("he23", 0.5, delta=0.1, channel="sign"))


def test_each_pin_has_its_own_colour_and_can_be_removed(visit):
    widget = Widget(visit("index", "?" + "&".join(f"pin=relu,rademacher,ones,{i},0.1" for i in range(1, 10))))
    expect(widget.notes).to_contain_text("At most 8 curves")

    def colours():
        return widget.legend.locator("path").evaluate_all("all => all.map(key => key.getAttribute('stroke'))")

    before = colours()
    assert len(set(before[2:])) == len(before[2:]) == 8 + 2  # after the two marks: the pins and the phases
    assert not set(before[:2]) & set(before[2:])
    widget.press("Remove pinned 2")
    expect(widget.legend).not_to_contain_text("γ = 2,")
    assert colours() == before[:3] + before[4:]
    widget.press("Pin this curve")
    assert sorted(colours()) == sorted(before)


def test_the_curve_follows_a_drag_before_the_button_is_released(visit):
    widget = Widget(visit("index"))
    widget.control("gamma").locator(".noUi-handle").hover()
    widget.tab.mouse.down()
    box = widget.control("gamma").locator(".noUi-base").bounding_box()
    widget.tab.mouse.move(box["x"] + 0.3 * box["width"], box["y"], steps=3)
    gamma = float(widget.readout("gamma").text_content())
    assert gamma < 0.4
    check_learning_curve(widget, ewnn.Model("relu", gamma, delta=0.1), "mmse")
    widget.tab.mouse.up()


def test_values_stay_after_a_tap_and_follow_the_keys(visit):
    widget = Widget(visit("index"))
    plot, tip = widget.figure.get_by_role("application"), widget.figure.locator(".ewnn-tip")
    expect(tip).to_be_hidden()
    plot.tap()
    expect(tip).to_be_visible()
    expect(tip).to_contain_text("specialisation (equilibrium)")
    for key in ("Home", "ArrowRight"):
        plot.press(key)
    expect(tip).to_contain_text("universal (equilibrium)")


def test_a_link_a_reload_and_back_restore_the_setting(visit):
    widget = Widget(tab := visit("index", TANH))
    expect(widget.legend).to_contain_text("αsp = 0.915")
    assert float(widget.readout("alpha_max").text_content()) == 12
    widget.press("Pin this curve")
    widget.set(activation="relu")
    tab.wait_for_url(re.compile(r"activation=relu.*pin=tanh"))
    tab.reload()
    expect(widget.legend).to_contain_text(
        "pinned 1 (tanh, rademacher, ones, γ = 0.3, Δ = 0.05; the paper's theory): αsp = 0.915"
    )
    assert widget.control("activation").locator("select").input_value() == "relu"
    while "pin=" in tab.url:
        tab.go_back()
    expect(widget.legend).not_to_contain_text("pinned")
    expect(widget.legend).to_contain_text("αsp = 0.915")


def test_a_bad_value_in_the_address_is_text_and_gets_a_message(visit):
    widget = Widget(
        visit("index", "?activation=<img src=x>&gamma=-1&delta=0.2&pin=relu,__proto__&d=9&highlight=x")
    )
    for message in ("not “<img src=x>”", "width γ must be a number", "not “__proto__”", "sets “d”, which"):
        expect(widget.notes).to_contain_text(message)
    expect(widget.notes).not_to_contain_text("highlight")
    assert widget.notes.locator("img").count() == 0
    check_learning_curve(widget, ewnn.Model("relu", 0.5, delta=0.2), "mmse")


def test_what_is_shown_can_be_saved_and_computed_again(visit, monkeypatch, capsys):
    widget = Widget(visit("index", f"{TANH}&pin=relu,rademacher,ones,0.5,0.1"))
    table = widget.table()
    for curve, model in [
        ("specialisation", ewnn.Model("tanh", 0.3, delta=0.05)),
        ("equilibrium", ewnn.Model("relu", 0.5, delta=0.1)),
    ]:
        rows = table[(table.curve == curve) & (table.alpha > 2)]
        assert len(rows) > 100
        exact = ewnn.solve(model, rows.alpha.to_numpy()).mmse
        assert floored(rows["error V"]) == pytest.approx(floored(exact), rel=1e-3, abs=0)

    drawing = ElementTree.fromstring(widget.download("Save SVG"))
    assert "pinned 1 (relu" in "".join(drawing.itertext())

    widget.press("Copy the Python")
    expect(widget.notes).to_contain_text("on the clipboard")
    monkeypatch.setattr("matplotlib.pyplot.show", lambda: None)
    exec(widget.tab.evaluate("navigator.clipboard.readText()"), {})
    assert re.findall(r"= (\d\.\d\d)", capsys.readouterr().out) == ["0.91", "1.74"]


def test_the_copied_python_draws_the_same_lines(visit, monkeypatch):
    widget = Widget(
        visit("index", "?readout=uniform&paper=true&others=true&scale=log-log&pin=he2,gaussian,ones,0.5,0.1")
    )
    table = widget.table()
    widget.press("Copy the Python")
    expect(widget.notes).to_contain_text("on the clipboard")
    monkeypatch.setattr(plt, "show", lambda: None)
    figure, ax = plt.subplots()
    exec(widget.tab.evaluate("navigator.clipboard.readText()"), {})
    plt.close(figure)

    drawn = {
        "unified": table.curve.isin(["universal", "specialisation"]),
        "universal": table.model.str.contains("he2"),
        "if no unit were learnt": table.curve == "if no unit were learnt",
        "paper": table.model.str.contains("paper"),
    }
    assert [line.get_label() for line in ax.lines] == list(drawn)
    assert ax.get_xscale() == ax.get_yscale() == "log"
    for line in ax.lines:
        rows = table[drawn[line.get_label()]]
        in_browser = np.interp(line.get_xdata(), rows.alpha, rows["error V"])
        assert floored(line.get_ydata()) == pytest.approx(floored(in_browser), rel=0.02, abs=0)


def test_stored_runs_appear_for_their_own_setting_alone(visit):
    widget = Widget(visit("index"))
    widget.control("simulations").locator("input").check()
    table = widget.table().query("curve == 'GAMP-RIE, d = 150'")
    runs = ewnn.load_results(ROOT / "book/data/figure1_gamp").query("activation == 'relu'")
    assert table["error V"].to_numpy() == pytest.approx(
        runs.groupby("alpha").mmse.mean().to_numpy(), rel=1e-3
    )
    alpha, error = table[table.alpha < 6].iloc[-1][["alpha", "error V"]]
    at, shown = widget.read(alpha / 6 + 0.003)  # two pixels off
    assert (at, shown["GAMP-RIE, d = 150"]) == pytest.approx((alpha, error), rel=0.005)
    widget.set(gamma=0.6)
    expect(widget.notes).to_contain_text("No runs are stored")
    expect(widget.legend).not_to_contain_text("GAMP-RIE")


def test_the_race_plays_from_noise_to_a_diagonal(visit):
    widget = Widget(visit("index"), 1)

    def diagonal(student):
        label = widget.figure.get_by_role("img", name=student).get_attribute("aria-label")
        return float(label.split()[-1])

    assert diagonal("the search") < 0.5
    widget.set(progress=90)
    widget.press("Play")
    expect(widget.readout("progress")).to_have_text("100")
    assert diagonal("the search") == 1 and diagonal("Metropolis") < 0.7
    _, errors = widget.read(1)
    assert errors["the search"] < 0.05 * errors["universal"] < errors["Metropolis"]
    epochs, *found = map(int, re.findall(r"(?:After|found|Metropolis) (\d+)", widget.notes.inner_text()))
    assert found[0] == 35 > 2 * found[1]
    for square, count in zip(widget.figure.locator(".ewnn-matrix").all(), found, strict=True):
        expect(square).to_contain_text(f"{count} of 35 units found")
    expect(widget.legend).to_contain_text(f"epoch {epochs}")
    widget.set(alpha="1.5")
    assert diagonal("the search") < 0.7

    widget.tab.set_viewport_size({"width": 390, "height": 800})
    plot, tip = widget.figure.get_by_role("application"), widget.figure.locator(".ewnn-tip")
    expect(plot).to_have_attribute("width", re.compile(r"^[23]\d\d$"))
    plot.tap()
    assert tip.bounding_box()["y"] >= plot.bounding_box()["y"] + plot.bounding_box()["height"] - 1


def test_the_branches_agree_with_the_solver(visit):
    (chapter,) = pages(["transition"])
    widget = Widget(visit(chapter.path))
    widget.set(gamma=0.33, delta=0.4)
    widget.control("others").locator("input").check()
    check_learning_curve(widget, ewnn.Model(chapter.parameters["activation"], gamma=0.33, delta=0.4), "mmse")


@pytest.mark.parametrize("prior", ["rademacher", "ternary"])
def test_the_branches_follow_an_activation_with_a_jump(browser, prior):
    model = ewnn.Model(np.sign, 0.5, delta=0.1, prior=prior)
    plot = widgets.branches(model).plot
    tab = browser.new_page()
    tab.add_script_tag(content=plot._esm.replace("export default", "void"))
    alpha_sp, errors = tab.evaluate(
        """text => {
            const data = unpack(text), solved = solveModel(data, {...data.fixed, gamma: 0.5, delta: 0.1});
            return [solved.alphaSp, [0.2, 2].map(alpha => solved.equilibrium(alpha).V)];
        }""",
        plot.data,
    )
    tab.close()
    assert alpha_sp == pytest.approx(ewnn.transition(model), rel=0.01)
    assert floored(errors) == pytest.approx(floored(ewnn.solve(model, [0.2, 2]).mmse), rel=0.01, abs=0)


def test_the_hermite_widget_shows_the_chosen_sum(visit):
    widget = Widget(visit("problem/activations"))
    widget.set(activation="abs", order=2)
    z, shown = widget.read(0.8)
    assert shown["σ"] == pytest.approx(abs(z), rel=0.005)
    assert shown["Hermite sum to order L"] == pytest.approx((1 + z**2) / np.sqrt(2 * np.pi), rel=0.005)


def test_the_phase_diagram_gives_only_values_that_were_computed_and_says_why_it_is_empty(visit):
    widget = Widget(visit("beyond/diagrams"))
    widget.set(activation="he2", delta=0.3)
    gamma, shown = widget.read(0.86)
    exact = ewnn.transition(ewnn.Model("he2", gamma, delta=0.3))
    assert shown["transition αsp"] == pytest.approx(exact, rel=0.005)
    widget.set(activation="relu")
    gamma, shown = widget.read(0.86)
    exact = ewnn.one_unit_threshold(ewnn.Model("relu", gamma, delta=0.3))
    assert shown["one-unit threshold α₁"] == pytest.approx(exact, rel=0.005)
    widget.set(activation="he2", prior="gaussian")
    expect(widget.notes).to_contain_text("never specialises")
