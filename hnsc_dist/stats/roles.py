"""What each column of a learner's predictions is, and so how it is scored, named and shown."""

from dataclasses import dataclass
from enum import StrEnum


class Role(StrEnum):
    MODEL = "model"
    WITH_CLINIC = "with clinic"
    """A model's score and the clinical variables together."""
    VARIANT = "variant"
    """A model with one step changed, or one of its parts. It is shown in its method's section only."""
    RIVAL = "rival"
    """A published signature."""
    BASELINE = "baseline"
    GROUP = "group"
    """No model: 1 for high risk, 0 for low and -1 for neither. It is held out like the rest."""


@dataclass(frozen=True)
class Column:
    """Labels a column of predictions. A plain name stands for a `Role.MODEL`."""

    role: Role
    model: str
    detail: str = ""

    @staticmethod
    def of(label: object) -> "Column":
        return label if isinstance(label, Column) else Column(Role.MODEL, str(label))

    @property
    def name(self) -> str:
        """As tables show it."""
        match self.role:
            case Role.WITH_CLINIC:
                return f"{self.model} + clinical"
            case Role.VARIANT:
                return f"{self.model}: {self.detail}"
            case Role.RIVAL:
                return f"signature: {self.model}"
            case Role.GROUP:
                return f"{self.model} group"
        return self.model
