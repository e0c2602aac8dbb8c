import csv
from pathlib import Path

import numpy as np
import pytest
from scipy.integrate import quad

from ewnn import MatrixDenoising, Readout
from ewnn._numerics import spectrum
from ewnn.theory import denoising

FOUR_POINT = Readout(np.array([-3, -1, 1, 3]) / np.sqrt(5))
SPARSE = Readout([0, np.sqrt(2)])
READOUTS = ["ones", "rademacher", "uniform", "gaussian", FOUR_POINT, SPARSE]
with Path(__file__).with_name("denoising.csv").open(encoding="utf-8") as file:
    REFERENCE = list(csv.DictReader(file))


def nodes(denoiser, snr, count=4000):
    """Points of each bulk, crowded towards its edges, and their weights."""
    angle = np.pi * (np.arange(count) + 0.5) / count
    low, high = denoiser.edges(snr).T[..., None]
    x, dx = low + (high - low) * np.sin(angle / 2) ** 2, (high - low) * np.sin(angle) * np.pi / (2 * count)
    return x.ravel(), dx.ravel()


def test_reference_values():
    assert len(REFERENCE) == 48
    for row in REFERENCE:
        readout = FOUR_POINT if row["readout"] == "4point" else row["readout"]
        denoiser, snr = MatrixDenoising(float(row["gamma"]), readout=readout), float(row["snr"])
        assert denoiser.mmse(snr) == pytest.approx(float(row["mmse"]), rel=1e-8, abs=0)
        assert denoiser.information(snr) == pytest.approx(float(row["iota"]), rel=1e-8, abs=0)


@pytest.mark.parametrize(
    ("readout", "values"), [("uniform", [0.382856, 0.061808]), ("gaussian", [0.343400, 0.058171])]
)
def test_reference_values_of_continuous_laws(readout, values):
    assert MatrixDenoising(0.5, readout=readout).mmse([1, 10]) == pytest.approx(values, abs=5e-7)


def test_a_continuous_law_is_the_limit_of_many_atoms():
    v = np.linspace(-8, 8, 1000)
    atoms = Readout(v, np.exp(-(v**2) / 2) / np.exp(-(v**2) / 2).sum())
    exact = spectrum.mmse(denoising._measure(0.1, atoms), 0.1, 1.0)
    assert MatrixDenoising(0.1, readout="gaussian").mmse(1) == pytest.approx(exact, rel=1e-7)


@pytest.mark.parametrize("readout", READOUTS, ids=str)
@pytest.mark.parametrize("gamma", [0.01, 0.5, 1, 100])
def test_the_whole_range_of_snr(gamma, readout):
    denoiser, snr = MatrixDenoising(gamma, readout=readout), np.geomspace(1e-10, 1e40, 2000)
    assert (np.diff(denoiser.mmse(snr)) < 0).all()
    assert (np.diff(denoiser.information(snr)) > 0).all()
    assert (denoiser.mmse_slope(snr) < 0).all()
    assert denoiser.mmse([0, np.inf]).tolist() == [1, 0]
    assert denoiser.information([0, np.inf]).tolist() == [0, np.inf]
    assert denoiser.mmse_slope([0, np.inf]) == pytest.approx([-1, 0], abs=1e-4)
    assert denoiser.information(1e-200) == pytest.approx(1e-200 / 4, rel=1e-12, abs=0)
    rank = min(gamma / 2 if readout is SPARSE else gamma, 1)  # the error counts S's free parameters
    assert 1e30 * denoiser.mmse(1e30) == pytest.approx(2 * rank - rank**2, rel=1e-9)


@pytest.mark.parametrize("readout", READOUTS, ids=str)
@pytest.mark.parametrize("gamma", [0.01, 0.5, 1, 100])
def test_the_table_against_the_quadrature(gamma, readout):
    denoiser, snr = MatrixDenoising(gamma, readout=readout), np.geomspace(3e-3, 1e13, 60)
    N = denoising._measure(gamma, denoiser.readout)
    exact = [spectrum.mmse(N, float(gamma), value) for value in snr]
    assert denoiser.mmse(snr) == pytest.approx(exact, rel=1e-9 if denoiser.readout.discrete else 1e-7, abs=0)


@pytest.mark.parametrize("readout", ["ones", "gaussian"])
def test_information_and_slope_are_the_integral_and_derivative(readout):
    denoiser, snr = MatrixDenoising(0.3, readout=readout), np.geomspace(0.01, 1e6, 20)
    assert denoiser.information(20) == pytest.approx(
        quad(denoiser.mmse, 0, 20, epsrel=1e-10)[0] / 4, rel=1e-8
    )
    difference = (denoiser.mmse(snr * 1.0001) - denoiser.mmse(snr * 0.9999)) / (2e-4 * snr)
    assert denoiser.mmse_slope(snr) == pytest.approx(difference, rel=1e-5, abs=0)


@pytest.mark.parametrize("readout", READOUTS, ids=str)
@pytest.mark.parametrize(("gamma", "snr"), [(0.1, 0.05), (0.3, 8), (2, 1)])
def test_the_density_and_the_shrinkage_have_the_right_moments(gamma, snr, readout):
    denoiser = MatrixDenoising(gamma, readout=readout)
    x, dx = nodes(denoiser, snr)
    mass, mean = denoiser.density(x, snr) * dx, np.sqrt(gamma) * denoiser.readout.mean
    assert [mass.sum(), mass @ x, mass @ (x - mean) ** 2] == pytest.approx([1, mean, 1 + 1 / snr], abs=1e-5)
    assert mass @ (denoiser.shrink(x, snr) - mean) ** 2 == pytest.approx(1 - denoiser.mmse(snr), abs=1e-5)
    assert not denoiser.density(denoiser.edges(snr) + [-1e-6, 1e-6], snr).max() > 1e-9


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("seed", range(20))
def test_laws_with_rare_tiny_or_nearly_equal_values(seed):
    rng = np.random.default_rng(seed)
    v = rng.standard_normal(3) * 10 ** rng.uniform(-4, 0, 3)
    v, p = np.append(v, v[0] * (1 + 10 ** rng.uniform(-9, -1))), rng.dirichlet(np.full(4, 0.3))
    denoiser = MatrixDenoising(10 ** rng.uniform(-2, 2), readout=Readout(v / np.sqrt(p @ v**2), p))
    snr = np.geomspace(1e-12, 1e30, 500)
    assert (np.diff(denoiser.mmse(snr)) < 0).all()
    measure = denoising._measure(denoiser.gamma, denoiser.readout)
    exact = np.array([spectrum.mmse(measure, denoiser.gamma, each) for each in snr[:400:10]])
    assert denoiser.mmse(snr[:400:10]) == pytest.approx(exact, rel=1e-8, abs=0)
    assert (exact * (1 + snr[:400:10]) < 1 + 1e-9).all()  # the best linear estimate's error
    x, dx = nodes(denoiser, 3.0)
    density = denoiser.density(x, 3.0)
    assert density @ dx == pytest.approx(1, abs=1e-6)
    assert denoiser.mmse(3) == pytest.approx(1 / 3 - 4 * np.pi**2 / 27 * density**3 @ dx, abs=1e-7)


def test_information_is_the_logarithmic_energy_of_the_spectrum():
    """(83), which the table never uses. On a bulk, ln|cos a - cos b| = -ln 2 - 2 sum cos(la) cos(lb)/l."""
    denoiser, snr, l = MatrixDenoising(0.5), 2.0, np.arange(1, 200)
    x, dx = nodes(denoiser, snr, 1000)
    ((low, high),) = denoiser.edges(snr)
    moments = np.cos(l[:, None] * np.arccos((2 * x - low - high) / (high - low))) @ (
        denoiser.density(x, snr) * dx
    )
    energy = np.log((high - low) / 4) - 2 * np.sum(moments**2 / l)
    assert denoiser.information(snr) == pytest.approx(1 / 8 + energy / 2 + np.log(snr) / 4, abs=1e-9)


def test_the_edges_without_noise_are_marchenko_and_pasturs():
    edges = MatrixDenoising(0.25).edges(1e20)
    assert edges.ravel() == pytest.approx([0, 0, 0.5**2 / 0.5, 1.5**2 / 0.5], abs=1e-9)


@pytest.mark.parametrize("readout", ["ones", "gaussian"])
def test_the_estimator_reaches_the_mmse_on_real_matrices(readout):
    rng, d, k, snr = np.random.default_rng(0), 300, 150, 3.0
    denoiser, errors = MatrixDenoising(k / d, readout=readout), []
    for _ in range(12):
        W, v, Z = rng.standard_normal((k, d)), denoiser.readout.sample(rng, k), rng.standard_normal((d, d))
        S = (W.T * v) @ W / np.sqrt(k * d)
        errors.append(np.sum((denoiser.rie(S + (Z + Z.T) / np.sqrt(2 * d * snr), snr) - S) ** 2) / d)
    finite_size = 3 / d * denoiser.mmse(snr)
    assert abs(np.mean(errors) - denoiser.mmse(snr)) < 4 * np.std(errors, ddof=1) / np.sqrt(12) + finite_size


def test_results_follow_the_shape_of_the_argument():
    denoiser = MatrixDenoising(0.5)
    for shape in [(), (0,), (2, 3)]:
        for method in [denoiser.mmse, denoiser.mmse_slope, denoiser.information]:
            assert np.shape(method(np.ones(shape))) == shape
        assert denoiser.density(np.ones(shape), 1).shape == denoiser.shrink(np.ones(shape), 1).shape == shape


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: MatrixDenoising(-1), "gamma.*-1"),
        (lambda: MatrixDenoising(0.5, readout="gausian"), "gaussian"),
        (lambda: MatrixDenoising(0.5).mmse([1, np.nan]), "snr.*nan"),
        (lambda: MatrixDenoising(0.5).information(-1), "snr.*-1"),
        (lambda: MatrixDenoising(0.5).mmse("1"), "snr"),
        (lambda: MatrixDenoising(0.5).edges(0), "snr"),
        (lambda: MatrixDenoising(0.5).density(np.nan, 1), "x must"),
        (lambda: MatrixDenoising(0.5).rie(np.ones((2, 3)), 1), "square"),
        (lambda: MatrixDenoising(0.5).rie([[0, 1], [2, 0]], 1), "symmetric"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(ValueError, match=message):
        call()
