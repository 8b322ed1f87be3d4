import re
import shutil

import pandas as pd
import pytest
from lifelines import CoxPHFitter
from typer.testing import CliRunner

import hnsc_dist as hd
from hnsc_dist.annotation.gene_profile import gene_profile
from hnsc_dist.cli.main import app
from hnsc_dist.contracts.covariates import coding_of
from tests.conftest import read_tsv


def test_a_driver_is_explained_from_every_side(copied):
    driver = read_tsv(copied / "tables/HNSC/tci/drivers.tsv").nlargest(1, "mutated").iloc[0]
    gene = driver["driver"].lstrip("'")
    found = hd.explain(copied, gene=gene.lower(), cancers=["hnsc"])
    said = {about: " ".join(sentences) for about, sentences in found.by_topic().items()}
    assert {"Alterations", "Evidence as a driver", "Targets", "Models", "Survival"} <= said.keys()
    assert (
        said["Evidence as a driver"].startswith("It is a driver")
        and f"has {driver['targets']} targets" in said["Targets"]
    )
    target = read_tsv(copied / "tables/HNSC/tci/targets.tsv").query("driver == @driver.driver")["target"].iloc[0]
    assert gene in " ".join(hd.explain(copied, gene=target.lstrip("'")).by_topic()["Targets"])
    assert not any("=G<b>" in page.read_text() for page in copied.glob("explain/*"))


def test_a_genes_hazard_ratio_is_that_of_lifelines(two_cancers):
    cohort = two_cancers.cohort.within("HNSC")
    gene = str(cohort.mutations.sum("patient").to_pandas().idxmax())
    row = gene_profile(cohort, gene).survival.set_index("of").loc["mutation"]
    data = cohort.outcome("os").join(cohort.mutations.sel(gene=gene).to_pandas().rename("gene")).dropna()
    covariates = coding_of(cohort).encode(cohort.clinical).loc[data.index]
    fit = CoxPHFitter().fit(data.join(covariates.fillna(covariates.mean())), "time", "event").summary.loc["gene"]
    expected = fit[["exp(coef)", "exp(coef) lower 95%", "exp(coef) upper 95%"]]
    assert row[["hazard_ratio", "low", "high"]].tolist() == pytest.approx(expected.tolist(), rel=0.02)


def test_a_patient_gets_drivers_a_subtype_and_risks_without_the_cube(copied):
    shutil.rmtree(next(path for path in (copied / "steps").iterdir() if path.is_dir()))
    held_out = read_tsv(copied / "tables/HNSC/gene_pairs/held_out.tsv")
    drivers = read_tsv(copied / "tables/HNSC/tci/patients.tsv", index_col="patient")["drivers"].dropna()
    ranks = held_out.pivot(index="patient", columns="repeat", values="gene_pairs").rank(pct=True).mean(axis=1)
    patient = ranks.filter(drivers.index).idxmax()
    done = CliRunner().invoke(app, ["explain", str(copied), "--patient", patient.lower()])
    subtype = read_tsv(copied / "tables/HNSC/subtypes/patients.tsv", index_col="patient").loc[patient]
    assert re.search(rf"Subtypes: group {subtype['group']} .* confidence of {subtype['confidence']:.0%}", done.output)
    assert f"driven by {drivers[patient].split(',')[0].lstrip(chr(39))}" in done.output
    risk = re.search(
        r"Gene pairs, overall survival: risk at percentile (\d+) \(95% interval (\d+) to (\d+)\)", done.output
    )
    percentile, low, high = map(int, risk.groups())
    assert low < percentile <= high and percentile == pytest.approx(100 * ranks[patient], abs=5)
    assert (copied / f"explain/patient-{patient}.html").exists()


def test_an_edited_page_is_kept_and_our_own_is_replaced(copied):
    for _ in range(2):
        hd.explain(copied, patient="P001")
    assert not (copied / "set-aside").exists()
    page = copied / "explain/patient-P001.html"
    page.write_text(mine := page.read_text().replace("<main>", "<main>My note."))
    hd.explain(copied, patient="P001")
    assert [file.read_text() for file in copied.glob("set-aside/explain/*")] == [mine]


def test_results_of_format_1_are_explained(format_1, tmp_path):
    out = shutil.copytree(format_1 / "results", tmp_path / "out")
    gene = read_tsv(out / "tables/HNSC/tci/drivers.tsv")["driver"][0]
    assert "It is a driver" in repr(hd.explain(out, gene=gene, cube=format_1 / "cube"))
    facts = hd.explain(out, patient="P001", cube=format_1 / "cube").facts
    assert pd.Series(["Clinical facts", "Risk"]).isin(facts["about"]).all()


@pytest.mark.parametrize(
    ("options", "message"),
    [({}, "Name a gene or a patient"), ({"gene": "TP35"}, "has the gene 'TP35'"), ({"patient": "P01"}, "Did you mean")],
)
def test_a_mistake_is_named(reported, options, message):
    with pytest.raises(hd.UserError, match=message):
        hd.explain(reported, **options)
    assert not (reported / "explain").exists()
