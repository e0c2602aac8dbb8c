"""The widgets on the static site: real controls, moved in a real browser, against the package."""

import re

import numpy as np
import pytest

import ewnn
from book.tools.chapters import pages

WITH_WIDGETS = [
    page.path for page in pages() if page.is_chapter and "widgets." in page.source.read_text(encoding="utf-8")
]
DRAWING = "figure => [...figure.querySelectorAll('.ewnn-area path')].map(p => p.getAttribute('d')).join()"
POINT = """([figure, share]) => {
    const svg = figure.querySelector('.ewnn-panel > svg'), area = svg.querySelector('.ewnn-area');
    const left = svg.getBoundingClientRect().left + area.x.baseVal.value;
    const clientX = left + share * area.width.baseVal.value;
    svg.dispatchEvent(new PointerEvent('pointermove', {clientX}));
    return [...figure.querySelector('.ewnn-tip').children].map(row => row.textContent.split(': '));
}"""


class Widget:
    def __init__(self, tab):
        self.tab, self.figure = tab, tab.locator("figure:has(.ewnn-plot)").first
        self.handle = self.figure.element_handle()

    def control(self, label):
        return self.figure.locator(f".ewnn-controls > :has(label:text-is('{label}'))")

    def set(self, settings):
        for label, value in settings.items():
            control = self.control(label)
            if control.locator("select").count():
                control.locator("select").select_option(label=value)
            elif label == "noise Δ":
                control.locator(".widget-readout").fill(str(value))
                control.locator(".widget-readout").press("Enter")
            else:
                control.locator(".noUi-handle").press("Home")
                for _ in range(100):
                    if float(control.locator(".widget-readout").text_content()) == value:
                        break
                    control.locator(".noUi-handle").press("ArrowRight")

    def read(self, share):
        """The x and the labelled values that appear under a pointer this far along the axis."""
        (_, x), *rows = self.tab.evaluate(POINT, [self.handle, share])
        return float(x), {label: float(value) for label, value in rows}


def test_all_six_widgets_are_in_the_book():
    text = "\n".join(page.source.read_text(encoding="utf-8") for page in pages() if page.path in WITH_WIDGETS)
    used = set(re.findall(r"widgets\.(\w+)\(", text))
    assert used >= {"explorer", "hermite", "spectrum", "potential", "branches", "phase_diagram"}


@pytest.mark.parametrize("path", WITH_WIDGETS)
def test_each_control_changes_the_curves(visit, path):
    tab = visit(path)
    for figure in tab.locator("figure:has(.ewnn-plot)").all():
        controls = figure.locator(".ewnn-controls > *").all()
        assert controls
        for control in controls:
            before = figure.evaluate(DRAWING)
            if (menu := control.locator("select")).count():
                menu.select_option(index=menu.evaluate("menu => (menu.selectedIndex + 1) % menu.length"))
            else:
                control.locator(".noUi-base").click(position={"x": 3, "y": 2})
            tab.wait_for_function(
                f"([figure, before]) => ({DRAWING})(figure) != before", arg=[figure.element_handle(), before]
            )
            assert "NaN" not in figure.evaluate(DRAWING)


def check_learning_curve(widget, model, field):
    alpha_sp = ewnn.transition(model)
    for share in (0.01, 0.07, 0.18, 0.33, 0.52, 0.74, 0.99):
        alpha, shown = widget.read(share)
        (winner,) = [label for label in shown if "equilibrium" in label]
        assert winner.startswith(ewnn.solve(model, alpha).phase) or alpha == pytest.approx(alpha_sp, rel=0.01)
        for label, value in shown.items():
            exact = getattr(ewnn.solve(model, alpha, phase=label.split()[0]), field)
            assert value == pytest.approx(exact, rel=0.01, abs=1e-9), (model, alpha, label)
    found = re.search(r"αsp (=|beyond) ([\d.]+)", widget.figure.locator(".ewnn-legend").inner_text())
    assert (
        float(found[2]) == pytest.approx(alpha_sp, rel=0.01)
        if found[1] == "="
        else float(found[2]) < alpha_sp
    )


def test_the_explorer_agrees_with_the_solver(visit):
    widget = Widget(visit("index"))
    rng = np.random.default_rng(0)
    menus = {
        label: widget.control(label).locator("option").all_inner_texts()
        for label in ("activation", "prior", "read-out")
    }
    for turn in range(2 * len(menus["activation"])):
        activation = menus["activation"][turn // 2]
        prior, readout = (str(rng.choice(menus[label])) for label in ("prior", "read-out"))
        gamma, delta = rng.choice([0.25, 0.5, 1, 2]), float(f"{10 ** rng.uniform(-2, 0.5):.3g}")
        show, field = [("error", "mmse"), ("mutual information", "mutual_information")][turn % 2]
        widget.set({"activation": activation, "prior": prior, "read-out": readout, "show": show})
        widget.set({"width γ": gamma, "noise Δ": delta})
        model = ewnn.Model(activation=activation, gamma=gamma, delta=delta, prior=prior, readout=readout)
        check_learning_curve(widget, model, field)


def test_the_explorer_has_axes_and_follows_the_mouse(visit):
    widget = Widget(visit("index"))
    widget.set({"scale": "log"})
    texts = widget.figure.locator("svg text").all_text_contents()
    assert {"sample rate α", "error V", "0.001", "0.01"} <= set(texts)
    assert not widget.figure.locator(".ewnn-tip").is_visible()
    widget.figure.locator(".ewnn-panel > svg").hover()
    assert "specialisation (equilibrium)" in widget.figure.locator(".ewnn-tip").inner_text()


def test_the_branches_agree_with_the_solver(visit):
    (chapter,) = pages(["transition"])
    widget = Widget(visit(chapter.path))
    widget.set({"width γ": 0.3, "noise Δ": 0.4})
    check_learning_curve(widget, ewnn.Model(chapter.parameters["activation"], gamma=0.3, delta=0.4), "mmse")


def test_the_hermite_widget_shows_the_chosen_sum(visit):
    widget = Widget(visit("problem/activations"))
    widget.set({"activation": "abs", "order L": 2})
    z, shown = widget.read(0.8)
    assert shown["σ"] == pytest.approx(abs(z), rel=0.01)
    assert shown["Hermite sum to order L"] == pytest.approx((1 + z**2) / np.sqrt(2 * np.pi), rel=0.01)


def test_the_spectrum_widget_shows_the_chosen_density(visit):
    widget = Widget(visit("theory/denoising"))
    widget.set({"width γ": 2, "signal/noise": 1})
    x, shown = widget.read(0.5)
    assert shown["ρ"] == pytest.approx(ewnn.MatrixDenoising(2).density(x, 1), rel=0.01)
