from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any

from hnsc_dist.cube.schema import endpoint_title
from hnsc_dist.methods.gene_pairs import GenePairsResult
from hnsc_dist.methods.gene_pairs.signature import MODEL, NOMOGRAM
from hnsc_dist.report.blocks import Block, Heading, Picture, Table
from hnsc_dist.report.explain.facts import About, Fact, Tables, rows_with
from hnsc_dist.report.figures import prognosis
from hnsc_dist.report.sections.groups import enrichment_blocks, left_out_table
from hnsc_dist.report.sections.prognosis import forest_blocks, held_out_blocks, horizon_blocks

QUESTION = "Do gene pairs of the immune system predict outcome? Such a signature carries over between platforms."
REFERENCES = (
    "Zhang F, Liu Y, Yang Y, Yang K. Development and validation of a fourteen-innate immunity-related gene pairs "
    "signature for predicting prognosis head and neck squamous cell carcinoma. BMC Cancer 2020, 20:1015. "
    "doi:10.1186/s12885-020-07489-7",
)


def blocks(result: GenePairsResult) -> Iterator[Block]:
    main = result.prognosis.main
    yield from held_out_blocks(result.held_out, main, MODEL)
    yield from horizon_blocks(result.prognosis.tables()["horizons"], [MODEL, NOMOGRAM])
    yield Table(
        "The signature. A pair adds its weight to the risk where the first gene is expressed below the second.",
        result.model.table,
        15,
    )
    if result.subgroups:
        draw = partial(prognosis.survival_grid, result.subgroups, endpoint_title(main.endpoint).capitalize())
        yield Picture(
            "subgroups",
            "Held-out risk groups within subgroups. These p-values are descriptive and not corrected.",
            draw,
        )
    yield from forest_blocks(result.hazard_ratios)
    if main.has_clinical_model and main.horizons and len(result.nomogram[0]):
        yield Heading("The signature with the clinic")
        caption = "Read each value's points off the top scale, add them, and read down from the total."
        yield Picture("nomogram", caption, partial(prognosis.nomogram, *result.nomogram))
        draw = partial(prognosis.calibration_and_benefit, main.calibration(NOMOGRAM), result.decision_curves)
        yield Picture("calibration", "The nomogram in held-out patients.", draw)
    yield Heading("What the signature goes with")
    yield from enrichment_blocks(
        result.enrichment.drop(columns="of"), "the signature's genes, against the immune genes measured"
    )
    yield Table(
        "Spearman's correlation of ssGSEA scores with the risk. Descriptive: the two may share genes.",
        result.set_scores,
        8,
    )
    yield left_out_table(result)


def procedure(settings: Mapping[str, Any]) -> str:
    stepwise = ", followed by backward elimination" if settings["stepwise"] else ""
    return (
        f"For a gene-pair signature, up to {settings['max_genes']} immune genes with a Cox p-value under "
        f"{settings['gene_p']:g} were paired, and up to {settings['max_pairs']:,} pairs with one under "
        f"{settings['pair_p']:g} entered a lasso Cox model ({settings['lasso_folds']} inner folds){stepwise}."
    )


def about_gene(tables: Tables, gene: str) -> Iterator[Fact]:
    for column in ("first", "second"):
        for row in rows_with(tables, "signature", column, gene).itertuples():
            way = "higher" if row.weight > 0 else "lower"
            yield Fact(About.MODELS, f"Gene pairs: risk is {way} where {row.first} is expressed below {row.second}.")
