from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any

from hnsc_dist.annotation.describe import FDR
from hnsc_dist.methods.autoencoder import AutoencoderResult
from hnsc_dist.methods.autoencoder.differences import LEAST_DIFFERENCE
from hnsc_dist.methods.autoencoder.model import MODEL
from hnsc_dist.report.blocks import Block, Heading, Picture, Table
from hnsc_dist.report.explain.facts import About, Fact, Tables, rows_with
from hnsc_dist.report.figures import heatmaps
from hnsc_dist.report.sections.groups import description_blocks, enrichment_blocks, left_out_table, tracks
from hnsc_dist.report.sections.prognosis import forest_blocks, held_out_blocks, variant_blocks
from hnsc_dist.report.wording import in_prose, layer_title

QUESTION = (
    "A neural network sums up each tumor's layers in 100 numbers, its nodes. Do those that go with outcome give two "
    "classes of risk?"
)
REFERENCES = (
    "Deep learning-based model for predicting progression in patients with head and neck squamous cell carcinoma.",
)


def blocks(result: AutoencoderResult) -> Iterator[Block]:
    classes = result.classes
    if classes:
        yield from held_out_blocks(classes.held_out, result.prognosis.main, MODEL)
    yield from variant_blocks(
        result.evaluation,
        result.prognosis.main,
        "The same steps on single layers, and with something simpler in the autoencoder's place.",
    )
    if classes:
        yield Table("The evidence for each number of classes. The model always has two.", classes.evidence)
        yield from forest_blocks(classes.hazard_ratios)
        yield Heading("How the classes differ")
        order = classes.patients["margin"].filter(classes.profile.index).sort_values().index
        profile = classes.profile.loc[order].set_axis(
            [f"{name}{' methylation' * (layer == 'methylation')}" for layer, name in classes.profile], axis=1
        )
        shown = classes.patients[["group"]].join(tracks(result.clinical))
        draw = partial(heatmaps.tracked_heatmap, profile, shown, label="Robust z-score", limits=(-3, 3))
        yield Picture(
            "differences", "Each layer's most different features, with patients in order of the SVM's margin.", draw
        )
        caption = (
            f"High risk minus low (q <= {FDR}, and over {LEAST_DIFFERENCE} in log2 units or M-values). "
            f"Descriptive only."
        )
        yield Table(caption, classes.differences[classes.differences["differs"]].drop(columns=["differs", "p"]), 8)
        yield from enrichment_blocks(classes.enrichment, "the genes that differ")
        yield from description_blocks(classes.description, tested=False)
    yield left_out_table(result)


def procedure(settings: Mapping[str, Any]) -> str:
    layers = in_prose(map(layer_title, settings["layers"])) if settings["layers"] else "the measured layers"
    axes = "the principal axes of " if settings["network"] == "axes" else ""
    return (
        f"An autoencoder was trained for {settings['epochs']} epochs on {axes}{layers}; its bottleneck nodes with a "
        f"Cox p-value under {settings['node_p']:g} were cut by k-means into two risk classes, which a support vector "
        "machine then learned to call."
    )


def about_gene(tables: Tables, gene: str) -> Iterator[Fact]:
    for row in rows_with(tables, "differences", "feature", gene).itertuples():
        if row.differs:
            way = "higher" if row.difference > 0 else "lower"
            yield Fact(About.MODELS, f"Autoencoder: its {layer_title(row.layer)} is {way} in the high-risk class.")
