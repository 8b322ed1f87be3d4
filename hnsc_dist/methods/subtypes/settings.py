from pydantic import Field

from hnsc_dist.contracts.classifier import MIN_CONFIDENCE
from hnsc_dist.contracts.settings import MethodSettings


class Settings(MethodSettings):
    k: int | None = Field(default=None, ge=2, le=20, description="subtypes; by default 2 to 8, by the evidence")
    layers: list[str] | None = Field(default=None, min_length=1, description="to integrate; by default all")
    features: int = Field(default=2000, ge=10, le=50_000, description="the most that are taken of each layer")
    resamples: int = Field(default=100, ge=10, le=10_000, description="resamples of 80% of the tumors")
    labelings: list[str] | None = Field(
        default=None, description="clinical columns to compare with; by default those named like 'subtype' or 'cluster'"
    )
    min_confidence: float = Field(
        default=MIN_CONFIDENCE, ge=0, lt=1, description="below which the classifier leaves a tumor unclassified"
    )
