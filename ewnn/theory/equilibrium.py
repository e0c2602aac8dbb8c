"""`solve` and `transition`: the theory that suits a model, and what it says."""

from numpy.typing import ArrayLike

from ewnn import _checks
from ewnn._numerics.roots import require_room
from ewnn.model import Model, check_model
from ewnn.theory import finite_size
from ewnn.theory.contest import Theory, choose
from ewnn.theory.paper import PAPER, UNIVERSAL
from ewnn.theory.solution import Solution, describe
from ewnn.theory.unified import UNIFIED

ALPHA_MAX = 1e4
THEORIES: dict[str, Theory] = {"paper": PAPER, "unified": UNIFIED, "universal": UNIVERSAL}


def theory_for(model: Model, asked: str = "auto") -> str:
    """The name of the theory that was asked for, or for "auto" of the one that is right for the model."""
    check_model(model)
    name = _checks.choice("theory", asked, ["auto", *THEORIES])
    if name != "auto":
        return name
    if model.prior.has_one_size and model.readout.has_one_size:
        return "paper"
    if model.prior == model.prior.named("gaussian") and model.activation.g1 == 0:
        return "universal"  # rotating the hidden units changes neither the labels nor the prior
    return "unified"


def require_paper(model: Model, asked: str, what: str) -> None:
    """Refuse something that only the paper's theory has, unless that suits the model or was asked for."""
    if (name := theory_for(model, asked)) != "paper":
        raise ValueError(
            f"{what} belongs to the paper's theory, which holds for binary weights and read-outs of one "
            f"size. Here the weights are {model.prior}, the read-outs {model.readout}, and the theory is "
            f"{name!r}. Ask for theory='paper' to get the paper's numbers all the same, or use the phases "
            "'equilibrium' and 'informed' of solve"
        )


def solve(
    model: Model, alpha: ArrayLike, *, phase: str = "equilibrium", d: int | None = None, theory: str = "auto"
) -> Solution:
    """The Bayes-optimal student at n = α d² samples: Results 3.1 and 3.2.

    Parameters
    ----------
    model
        With γ from 0.01 to 100, and Δ from 0 to 1e4.
    alpha
        A number or an array, from 0 to 1e4.
    phase
        "equilibrium": the solution of least information, (5), universal on a tie.
        "universal": the solution of (89).
        "specialisation": the solution of (102) of least information, which may have q_W = 0. Only the
        paper's theory has it.
        "informed": the stable solution of largest q_W, or the universal one if none has q_W > 0. A chain
        started at the teacher follows it wherever its error is below the universal one.
    d
        Add the error that is left on the linear term at this input dimension (after Remark G.1). An α at
        which that correction breaks down is refused.
    theory
        "auto" takes the one that is right for the model, and the result's `theory` names it:
        "paper" for binary weights and read-outs of one size; "universal", which is (89) alone, for Gaussian
        weights and a quadratic activation; and otherwise "unified", the authors' follow-up
        (arXiv:2505.24849), in which each size of read-out has its own overlap `Q`.
    """
    alpha = _checks.array("alpha", alpha, low=0, high=ALPHA_MAX)
    require_room(alpha.size, "alpha")
    d = None if d is None else _checks.integer("d", d, low=1)
    name = theory_for(model, theory)
    phases = THEORIES[name].phases
    phase = _checks.choice("phase", phase, PAPER.phases | phases | {"specialization": None})
    phase = phase.replace("ization", "isation")
    if phase not in phases:
        require_paper(model, theory, f"phase={phase!r}")

    found = choose(model, alpha.ravel(), phases[phase], d)
    if d is not None and phase != "universal" and model.activation.mu1 != 0:
        found = found._replace(points=finite_size.within_entropy(model, found.points, alpha.ravel()))
        if phase == "equilibrium":
            finite_size.require_sound(model, phases[phase], d, found.points, alpha.ravel())
    return describe(model, name, found, alpha)


def transition(model: Model, *, theory: str = "auto") -> float:
    """α_sp: the sample rate at which the student specialises. `theory` is as for `solve`.

    In the paper's theory it is (6), the least α at which specialisation has less information than the
    universal phase. In the unified one it is the least α at which the equilibrium has learnt half of the
    Hermite orders 3 and up: E v² g(Q(v)) = g(1)/2. That is at a jump if one crosses it, and otherwise the
    middle of the crossover. A quadratic activation has no such orders, and only its jump; where that
    is smoothed out, as by a spread of read-outs, discrete weights specialise at E v² Q(v) = 1/2.

    It is accurate to about seven digits, may lie far beyond the range of `solve`, and is infinite only
    where there is no transition.
    """
    return THEORIES[theory_for(model, theory)].transition(model)
