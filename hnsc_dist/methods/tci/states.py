"""Whether to believe that a driver is active in tumors that lack its alteration."""

import numpy as np
import pandas as pd
from scipy.special import ndtr

from hnsc_dist.methods.tci.activation import NOT_FITTED, agreement
from hnsc_dist.methods.tci.profiles import orthonormal, without
from hnsc_dist.methods.tci.signatures import Fitted, Signature

LEAST_AGREEMENT, LEAST_AGREEMENT_BEYOND = 0.8, 0.75
_MOST_EXPLAINED = 0.5
# Genes that only the cells around a tumor express. Together, the two say how impure it is.
_MARKERS = {
    "immune content": "PTPRC CD2 CD3D CD3E CD3G CD8A CD4 CD48 CD53 CD37 CD52 LAPTM5 IL2RG IL10RA ITGB2 LCP2 LCK IKZF1",
    "stromal content": "COL1A1 COL1A2 COL3A1 COL5A1 COL6A3 DCN LUM FAP PDGFRB PDGFRA SPARC THY1 ACTA2 CDH11 FBN1",
}
_LEAST_MARKERS = 2
_COLUMNS = [
    "driver",
    "altered",
    "active_unaltered",
    "targets_used",
    "agreement",
    "p",
    "agreement_beyond",
    "follows",
    "explained",
    "flag",
]


def tumor_makeup(z: pd.DataFrame, clinical: pd.DataFrame) -> pd.DataFrame:
    """What a state might merely be: immune and stromal content, any column of purity, and HPV status, where known."""
    table = clinical.filter(regex="(?i)purity").select_dtypes("number").copy()
    for name, genes in _MARKERS.items():
        if len(measured := z.columns.intersection(genes.split())) >= _LEAST_MARKERS:
            table[name] = z[measured].mean(axis=1)
    table["HPV status"] = clinical.reindex(columns=["hpv"])["hpv"].map({"negative": 0.0, "positive": 1.0})
    table = table.loc[z.index, table.nunique() > 1]
    return table.fillna(table.mean())


def _checks(scores: np.ndarray, carriers: np.ndarray, makeup: pd.DataFrame) -> dict[str, float | str]:
    """Among the unaltered tumors, the makeup may explain the score; what it leaves must still tell the carriers."""
    design, rest = np.column_stack([np.ones(len(scores)), makeup]), ~carriers
    beyond = scores - design @ np.linalg.lstsq(design[rest], scores[rest])[0]
    areas = agreement(np.stack([scores, beyond]), np.stack([carriers, carriers]))
    explained = 1 - without(scores[rest], orthonormal(design[rest])).var() / max(scores[rest].var(), 1e-12)
    varied = makeup.loc[rest, makeup[rest].nunique() > 1]
    follows = varied.corrwith(pd.Series(scores[rest], varied.index)).abs().idxmax() if varied.shape[1] else ""
    flag = ""
    if areas[0] < LEAST_AGREEMENT:
        flag = "its targets do not tell hidden carriers well enough"
    elif explained >= _MOST_EXPLAINED or areas[1] < LEAST_AGREEMENT_BEYOND:
        flag = f"it is largely {follows}"
    null_spread = np.sqrt((len(scores) + 1) / (12 * carriers.sum() * rest.sum()))
    row = {"agreement": areas[0], "p": ndtr((0.5 - areas[0]) / null_spread), "agreement_beyond": areas[1]}
    return row | {"follows": follows, "explained": explained, "flag": flag}


def judge_states(
    fits: dict[str, Fitted], altered: pd.DataFrame, makeup: pd.DataFrame
) -> tuple[dict[str, Signature], pd.DataFrame]:
    """The signatures, of which the flagged ones call no unaltered tumor active; and a row of checks for each driver."""
    signatures, rows = {}, []
    for driver, carriers in altered.items():
        row = {"driver": driver, "altered": int(carriers.sum()), "active_unaltered": 0.0, "targets_used": 0}
        row["flag"] = NOT_FITTED
        if fit := fits.get(driver):
            row |= _checks(fit.held_out, carriers.to_numpy(), makeup)
            share = 0.0 if row["flag"] else fit.signature.active_unaltered
            signatures[driver] = fit.signature.model_copy(update={"active_unaltered": share})
            row |= {"active_unaltered": share, "targets_used": len(fit.signature.genes)}
        rows.append(row)
    return signatures, pd.DataFrame(rows, columns=_COLUMNS)
