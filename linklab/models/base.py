"""The contract of every model. A module's `fit` function makes one; scoring never changes it."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

from linklab.core.arrays import Floats
from linklab.core.pairs import ComparisonVectors
from linklab.errors import UserError
lazy from linklab.models import serialization


@dataclass(frozen=True, eq=False)
class Model(ABC):
    """Parameters that score pairs. A subclass's fields are what its JSON holds."""

    kind: ClassVar[str]  # its name in JSON
    unit: ClassVar[str] = "score"  # of explain's terms; "bits" add up to the log2 odds
    is_pairwise: ClassVar[bool] = True  # whether a score depends on no other pair
    similarity_names: tuple[str, ...]

    @abstractmethod
    def predict_proba(self, pairs: ComparisonVectors) -> Floats:
        """Return a score from 0 to 1 for each pair."""

    @abstractmethod
    def explain(self, pairs: ComparisonVectors, index: int) -> list[tuple[str, float]]:
        """Return the named terms whose sum gives the score of one pair."""

    def check_names(self, names: Sequence[str]) -> None:
        """Raise if these similarities differ from the model's in number or in order."""
        expected, names = list(self.similarity_names), list(names)
        if len(expected) != len(names) or (expected != names and sorted(expected) == sorted(names)):
            raise UserError(
                f"The model was fitted to {len(expected)} similarities {expected}, and these pairs "
                f"have {len(names)} {names}. Use the same comparison list, in the same order."
            )

    def to_json(self) -> str:
        """Return the model as versioned JSON."""
        return serialization.to_json(self)

    @staticmethod
    def from_json(text: str) -> Model:
        """Return the model that `to_json` wrote."""
        return serialization.from_json(text)
