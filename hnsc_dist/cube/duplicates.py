"""Find the patients who are in a study twice, under two names. Counted twice, they make noise look like signal."""

import numpy as np
import pandas as pd
from scipy import sparse

from hnsc_dist.cube.contents import Contents
from hnsc_dist.cube.schema import FEATURE_CHUNK
from hnsc_dist.cube.sources import AlignedLayer
from hnsc_dist.engine import batches
from hnsc_dist.kernels import duplicates

# Of two strangers being matched by their variants, anywhere in a study.
_CHANCE = 1e-4
# Nearer than this, profiles are copies whatever the clinical table says. Two tumors of low purity come to about 0.15.
_CERTAIN = 0.05
# Tumors with few changes, of whole arms, have the same calls by chance: only those with many can be told.
_COPY_NUMBER_APART = 0.5
# Enough for follow-up that was rounded to months, and ages that were rounded either way.
_AGREE_WITHIN = {"os_days": 16, "pfi_days": 16, "age": 1, "os_event": 0, "pfi_event": 0}
# Failed libraries are all zeros, and are no copies of each other.
_LEAST_DISTINCT_VALUES = 20


def _is_tumor(layer: AlignedLayer) -> np.ndarray:
    return ((layer.samples["kind"] != "normal") & (layer.samples["cancer"] != "")).to_numpy()


def _profiles(layer: AlignedLayer, rows_by_cancer: list[np.ndarray], everywhere: bool) -> list[np.ndarray]:
    """For each cancer, sample by feature. Reading ends once all have enough features, unless they are wanted from
    `everywhere`: neighboring genes share their copy number."""
    parts: list[list[np.ndarray]] = [[] for _ in rows_by_cancer]
    step = max(1, len(layer.features) // (2 * duplicates.MOST_FEATURES)) if everywhere else 1
    wanting = list(range(len(parts)))
    for features in batches(len(layer.features), FEATURE_CHUNK):
        block = layer.read_block(features)[::step].T
        for cancer in wanting:
            values = block[rows_by_cancer[cancer]]
            parts[cancer].append(values[:, duplicates.informative_columns(values)])
        if not everywhere:
            widths = [sum(part.shape[1] for part in cancer) for cancer in parts]
            wanting = [cancer for cancer in wanting if widths[cancer] < duplicates.MOST_FEATURES]
        if not wanting:
            break
    return [np.hstack(cancer) for cancer in parts]


def _same_record(clinical: pd.DataFrame, pairs: np.ndarray) -> np.ndarray:
    """Whether two patients have the same follow-up, and nothing else that is known of both differs."""
    known = clinical.reindex(columns=list(_AGREE_WITHIN)).astype(float)
    differences = (known.iloc[pairs[:, 0]] - known.iloc[pairs[:, 1]].to_numpy()).abs()
    followed = differences[["os_days", "pfi_days"]].notna().any(axis=1)
    return (followed & ~(differences > pd.Series(_AGREE_WITHIN)).any(axis=1)).to_numpy()


def _near_within_a_cancer(name: str, layer: AlignedLayer, patients: pd.DataFrame) -> np.ndarray:
    tumors = np.flatnonzero(_is_tumor(layer))
    rows_by_cancer = [tumors[rows] for rows in layer.samples.iloc[tumors].groupby("cancer").indices.values()]
    rows_by_cancer = [rows for rows in rows_by_cancer if len(rows) > 2]
    clinical, found = patients.reindex(layer.samples["patient"]), [duplicates.NO_PAIRS]
    calls = name == "copy_number"
    for rows, values in zip(rows_by_cancer, _profiles(layer, rows_by_cancer, everywhere=calls), strict=True):
        if calls:
            pairs, nearness = duplicates.near_pairs(values, least_apart=_COPY_NUMBER_APART)
            copies = (nearness <= _CERTAIN) & _same_record(clinical, rows[pairs])
        else:
            pairs, nearness = duplicates.near_pairs(values)
            copies = (nearness <= _CERTAIN) | _same_record(clinical, rows[pairs])
        found.append(rows[pairs[copies]])
    return np.vstack(found)


def _identical_anywhere(layer: AlignedLayer) -> np.ndarray:
    values = layer.read_block(slice(0, min(FEATURE_CHUNK, len(layer.features)))).T
    distinct = (np.diff(np.sort(values, axis=1), axis=1) > 0).sum(axis=1) + 1
    rows = np.flatnonzero(_is_tumor(layer) & (distinct >= _LEAST_DISTINCT_VALUES))
    keys = pd.util.hash_array(np.array([values[row].tobytes() for row in rows], object), categorize=False)
    return rows[duplicates.equal_pairs(keys)]


def _clinical_evidence(clinical: pd.DataFrame, pairs: np.ndarray) -> np.ndarray:
    """Minus the log of the chance that two patients agree in follow-up and age, as far as they do."""
    evidence = np.zeros(len(pairs))
    for _, column in clinical.filter(["os_days", "age"]).items():
        values, frequency = column.to_numpy(), column.map(column.value_counts(normalize=True)).to_numpy(float)
        evidence -= np.where(values[pairs[:, 0]] == values[pairs[:, 1]], np.log(frequency[pairs[:, 0]]), 0)
    return evidence


def _sharing_variants(layer: AlignedLayer, patients: pd.DataFrame) -> np.ndarray:
    tumors = np.flatnonzero(_is_tumor(layer))
    if layer.variants is None or layer.variants.empty or len(tumors) < 2:
        return duplicates.NO_PAIRS
    samples = layer.samples.iloc[tumors]
    rows = samples.index.get_indexer(layer.variants["sample"])
    columns = layer.variants.groupby(["gene", "position", "residue"], observed=True, sort=False).ngroup().to_numpy()
    cells = rows[rows >= 0], columns[rows >= 0]
    carried = sparse.csr_array((np.ones(len(cells[0]), bool), cells), shape=(len(samples), columns.max() + 1))
    pairs, evidence = duplicates.pairs_sharing_variants(carried.astype(float))
    evidence += _clinical_evidence(patients.reindex(samples["patient"]), pairs)
    return tumors[pairs[evidence >= np.log(len(samples) ** 2 / 2 / _CHANCE)]]


def find_duplicates(contents: Contents) -> pd.DataFrame:
    """A row for each `patient` who has a copy, with the `first` name among them. A match in one layer is enough."""
    patients, found = contents.patients.index.sort_values(), [duplicates.NO_PAIRS]
    for name, layer in contents.layers.items():
        if name == "mutations":
            pairs = _sharing_variants(layer, contents.patients)
        else:
            pairs = np.vstack([_near_within_a_cancer(name, layer, contents.patients), _identical_anywhere(layer)])
        found.append(patients.get_indexer(layer.samples["patient"])[pairs])
    first = duplicates.first_of_each_set(np.vstack(found), len(patients))
    table = pd.DataFrame({"patient": patients, "first": patients[first]})
    return table[table["first"].duplicated(keep=False)]
