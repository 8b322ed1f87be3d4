"""What a cube or cohort holds, and what was left out, as tables."""

import pandas as pd
import xarray as xr

from hnsc_dist.cube.cohort import Cohort
from hnsc_dist.cube.schema import endpoint_title, layer_named, stored_layers
from hnsc_dist.frames import to_frame
from hnsc_dist.readers.ledger import UNDERSTOOD


def layer_table(cube: xr.DataTree) -> pd.DataFrame:
    arrays = {name: cube[name][name] for name in stored_layers(cube)}
    rows = [(name, *array.shape, array.attrs.get("scale", "")) for name, array in arrays.items()]
    return pd.DataFrame(rows, columns=["layer", "samples", "features", "scale"])


def patient_table(cohort: Cohort) -> pd.DataFrame:
    """For each cancer, the patients in each layer, in all of its layers, and with an outcome."""
    cancers, assayed = cohort.clinical["cancer"], cohort.assayed
    counted = assayed.assign(**{"all its layers": (assayed | ~assayed.groupby(cancers).transform("any")).all(axis=1)})
    outcome = cohort.outcome()
    counted["with survival"] = cohort.patients.isin(outcome.index)
    counted["deaths" if cohort.endpoint == "os" else "events"] = cohort.patients.isin(outcome.index[outcome["event"]])
    counted.insert(0, "patients", True)
    return counted.groupby(cancers).sum().reset_index()


def overlap_table(cohort: Cohort) -> pd.DataFrame:
    assayed = cohort.assayed.astype(int)
    return (assayed.T @ assayed).rename_axis("patients in both").reset_index()


def knowledge_table(cohort: Cohort) -> pd.DataFrame:
    """How many of each network's and list's genes each layer has."""
    cube, rows = cohort.cube, []
    measured = {name: set(cube[name]["gene"].to_numpy()) for name in cohort.layers if layer_named(name).axis == "gene"}
    for name in sorted(cube["knowledge"].children) if "knowledge" in cube.children else []:
        stored = cube[f"knowledge/{name}"]
        genes = {
            gene for column in ("gene", "gene_a", "gene_b") if column in stored for gene in stored[column].to_numpy()
        }
        if genes:
            shared = {f"in {layer}": len(genes & held) for layer, held in measured.items()}
            rows.append({"knowledge": name, "genes": len(genes), **shared})
    return pd.DataFrame(rows)


def accounting(cohort: Cohort) -> pd.DataFrame:
    """A row for each sample, patient, feature or value that was dropped, merged, renamed or is not in use."""
    ledger = to_frame(cohort.cube["ledger"].to_dataset())
    parts = [ledger[ledger["kind"] != UNDERSTOOD]]

    def add(layer: object, kind: str, names: object, reason: object) -> None:
        entry = {"layer": layer, "kind": kind, "name": names, "action": "not used", "reason": reason}
        parts.append(pd.DataFrame(entry))

    unused = cohort.left_out
    add(unused["layer"], "sample", unused["sample"], unused["reason"])
    stored = cohort.cube["clinical"].to_dataset().assign_attrs(columns=["patient", "cancer"])
    everyone = to_frame(stored)
    no_tumor = ~everyone["patient"].isin(cohort.samples["patient"][cohort.samples["left_out"] == ""])
    no_tumor &= ~everyone["patient"].isin([*cohort.patients, *cohort.duplicates.index])
    add("clinical", "patient", everyone["patient"][no_tumor], "no tumor in any layer")
    add("clinical", "patient", cohort.excluded.index, cohort.excluded["reason"].to_numpy())
    for endpoint in cohort.question.endpoints or ("os", "pfi"):
        if f"{endpoint}_days" in cohort.clinical or f"{endpoint}_event" in cohort.clinical:
            lacking = cohort.patients.difference(cohort.outcome(endpoint).index)
            add(
                "clinical",
                "value",
                lacking,
                f"left out of {endpoint_title(endpoint)}: time or status unknown, or no follow-up",
            )
    for name, other in cohort.others().items():
        entries = accounting(other)
        parts.append(entries.assign(layer=f"{name}: " + entries["layer"]))
    return pd.concat(parts, ignore_index=True)


def accounting_summary(entries: pd.DataFrame) -> pd.DataFrame:
    grouped = entries.groupby(["layer", "kind", "action", "reason"], sort=False)["name"]
    return grouped.agg(count="size", examples=lambda names: ", ".join(names[:2])).reset_index()
