"""What the ingredients of a model have in common.

This is all that the theory asks of each:

- of the activation, `mu1`, `mu2` and `remainder`, which is the function g of (57);
- of the prior, `entropy` and `scalar_channel`;
- of the read-outs' law, `values` and `probabilities`; if it is continuous, `density`, `bound` and `contour`;
- of the channel, `precision` A(V), `information` J(V), `psi` and `error`;
- of the inputs' covariance, its eigenvalues `c`.
"""

from collections.abc import Hashable
from typing import Self

from numpy.typing import ArrayLike


class Ingredient:
    """A named value: two ingredients with the same `_key` are equal, and share cached results."""

    name: str
    _key: Hashable

    def check_unchanged(self) -> None:
        """Refuse to go on if this rests on a function of the user's that has changed."""

    def fingerprint(self) -> list[ArrayLike]:
        """Numbers by which a stored experiment knows it again, whatever its name. They must never change."""
        raise NotImplementedError

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Ingredient) and type(other) is type(self) and other._key == self._key

    def __hash__(self) -> int:
        return hash(self._key)

    def __deepcopy__(self, _memo: object) -> Self:
        return self  # a copy of a user's function would be unequal, and would build its tables again

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.name}>"

    def __str__(self) -> str:
        return self.name
