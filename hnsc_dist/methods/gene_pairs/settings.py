from pydantic import Field

from hnsc_dist.contracts.prognosis import PrognosticSettings


class Settings(PrognosticSettings):
    gene_p: float = Field(default=0.05, gt=0, le=1, description="Cox p-value that a gene needs; 1 pairs all genes")
    max_genes: int = Field(default=200, ge=2, le=2000, description="most genes to pair, the strongest first")
    min_share: float = Field(default=0.1, ge=0, lt=0.5, description="share of patients that a pair's rarer value needs")
    pair_p: float = Field(default=0.05, gt=0, le=1, description="Cox p-value that a pair needs")
    max_pairs: int = Field(
        default=1000, ge=1, le=20_000, description="most pairs to give the lasso, the strongest first"
    )
    lasso_folds: int = Field(default=5, ge=3, le=20, description="folds that choose the lasso's penalty")
    rescreen: bool = Field(default=True, description="repeat both screens inside each of those folds")
    stepwise: bool = Field(default=False, description="refit the lasso's pairs by backward stepwise Cox regression")

    PAPER = {"min_share": 0.0, "lasso_folds": 3, "rescreen": False, "stepwise": True}  # noqa: RUF012
