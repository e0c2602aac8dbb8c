"""The ways to measure the error V on λ that `mmse` takes by name, and when each holds."""

from collections.abc import Callable
from functools import cache
from itertools import combinations

import numpy as np

from ewnn import _checks
from ewnn._notices import if_slow
from ewnn._numerics.quadrature import Function
from ewnn.model import Data, Model, Network
from ewnn.model.inputs import Covariance
from ewnn.model.outputs import covariance, mean_output
from ewnn.model.overlaps import overlaps
from ewnn.sampling.chain import State
from ewnn.sampling.nishimori import mismatch

_TEST_INPUTS = 20_000


def by_chains(teacher: Network, chains: list[list[State]], shift: float, law: Covariance) -> float:
    """(46), from each two chains at each time. It holds for the mean of whatever law they have reached."""
    error = _joint_error(teacher, shift, law)
    pairs = [pair for states in zip(*chains, strict=True) for pair in combinations(states, 2)]
    with if_slow(f"computing the exact error of {len(pairs)} pairs of samples"):
        return float(np.mean([error(a, b) for a, b in pairs]))


def by_gibbs(teacher: Network, states: list[State], shift: float, law: Covariance) -> float:
    """Half the error of one sample: in equilibrium, the teacher is one more sample."""
    error = _joint_error(teacher, shift, law)
    with if_slow(f"computing the exact error of {len(states)} samples"):
        return float(np.mean([error(state, state) for state in states])) / 2


def by_nishimori(teacher: Network, states: list[State], law: Covariance, *, match: bool) -> float:
    """(49): the same at large d, where the orders from 3 on depend on Q_W alone."""
    sigma = states[0].network.activation
    own = overlaps(teacher, teacher, covariance=law)
    errors = []
    for state in states:
        Q = overlaps(teacher, state.network, match=match, covariance=law)
        order_1 = sigma.mu1**2 * (own.q1 - Q.q1)
        order_2 = sigma.mu2**2 * (own.q2 - Q.q2) / 2
        higher_orders = sigma.g1 - sigma.g(np.clip(Q.qw / own.qw, -1, 1))
        errors.append(order_1 + order_2 + higher_orders)
    return float(np.mean(errors))


def by_test(teacher: Network, predict_latent: Function, law: Covariance) -> float:
    """The error of any predictor of λ, on fresh inputs."""
    X = law.test_set(_TEST_INPUTS, teacher.W.shape[1])
    return float(np.mean((teacher(X) - predict_latent(X)) ** 2))


def _joint_error(teacher: Network, shift: float, law: Covariance) -> Callable[[State, State], float]:
    """E (λ⁰ - λ¹)(λ⁰ - λ²) as a function of two samples: (46), with the means that (45) leaves out."""
    K_00 = covariance(teacher, teacher, law)
    K_0 = cache(lambda network: covariance(teacher, network, law))
    mean = cache(lambda network: mean_output(network, law))

    def bias(state: State) -> float:
        return mean(state.network) + (state.b - shift) - mean(teacher)

    def error(one: State, two: State) -> float:
        a, b = one.network, two.network
        return K_00 - K_0(a) - K_0(b) + covariance(a, b, law) + bias(one) * bias(two)

    return error


def resolve(asked: str, model: Model, data: Data, chains: int) -> str:
    """The estimator that a name stands for. One that would be wrong even in equilibrium is refused."""
    name = _checks.choice("estimator", asked, ["auto", "exact", "test", "chains", "gibbs", "nishimori"])
    if name == "chains" and chains < 2:
        raise refusal(name, "it needs chains >= 2")
    if name in ("gibbs", "nishimori") and (differs := mismatch(model, data)):
        raise refusal(
            name, f"it needs a student with the teacher's own model, and they differ in their {differs}"
        )
    if name == "nishimori" and not model.readout.has_one_size:
        raise refusal(name, "it needs read-outs of one size")
    return "exact" if name == "auto" else name


def refusal(name: str, reason: str) -> ValueError:
    """The error for an estimator that does not apply."""
    return ValueError(f"estimator {name!r} does not apply: {reason}. The default, 'exact', always does")
