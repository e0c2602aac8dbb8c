"""What the four ingredients of a model have in common."""

from collections.abc import Hashable


class Ingredient:
    """A named value: two ingredients with the same `_key` are equal, and share cached results."""

    name: str
    _key: Hashable

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Ingredient) and type(other) is type(self) and other._key == self._key

    def __hash__(self) -> int:
        return hash(self._key)

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.name}>"

    def __str__(self) -> str:
        return self.name
