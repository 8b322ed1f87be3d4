from collections.abc import Iterator
from functools import partial

from hnsc_dist.annotation.describe import FDR
from hnsc_dist.methods.autoencoder import AutoencoderResult
from hnsc_dist.methods.autoencoder.differences import LEAST_DIFFERENCE
from hnsc_dist.methods.autoencoder.model import MODEL
from hnsc_dist.report.blocks import Block, Heading, Picture, Table
from hnsc_dist.report.figures import heatmaps
from hnsc_dist.report.sections.groups import description_blocks, enrichment_blocks, left_out_table, tracks
from hnsc_dist.report.sections.prognosis import forest_blocks, held_out_blocks, variant_blocks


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
