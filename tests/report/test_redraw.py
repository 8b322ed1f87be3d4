"""``report`` and ``plot`` on stored results."""

import io
import json
import re
import shutil

import pytest
from matplotlib.text import Text

import hnsc_dist as hd
from hnsc_dist.report.sections import subtypes
from tests.pipeline.conftest import files_of


def test_a_report_comes_back_from_the_folder_alone(reported, copied):
    shutil.rmtree(next(path for path in (copied / "steps").iterdir() if path.is_dir()))
    for record in json.loads((copied / "runs/000002.json").read_text())["records"]:
        if record["place"][0] in ("comparison", "report"):
            (copied / "steps" / f"{record['key']}.json").unlink()
    for name in ("figures", "report"):
        shutil.rmtree(copied / name)
    assert hd.redraw(copied)[0].startswith("Data: ")
    assert files_of(copied, "figures", "report", "tables") == files_of(reported, "figures", "report", "tables")
    assert (copied / "report.html").read_bytes() == (reported / "report.html").read_bytes()


def test_pdfs_have_real_fonts_and_a_later_run_keeps_them(tmp_path, monkeypatch):
    study = {"clinical": hd.simulate(tmp_path / "study", tumors=40, genes=400).with_name("clinical.tsv")}
    study = {key: str(path) for key, path in study.items()}
    study["expression"] = {"path": str(tmp_path / "study/expression.tsv"), "scale": "log2"}
    hd.run(study, out := tmp_path / "out", methods=["subtypes"])
    hd.redraw(out, format="PDF", width=85)
    pdfs = sorted(out.glob("figures/**/*.85mm.pdf"))
    assert len(pdfs) == len(list(out.glob("figures/**/*.svg"))) >= 3
    for content in (file.read_bytes() for file in pdfs):
        assert b"/FontFile2" in content and b"/Type3" not in content
        assert float(re.search(rb"/MediaBox \[ 0 0 ([\d.]+)", content)[1]) == pytest.approx(85 / 25.4 * 72, abs=0.1)
    steps = json.loads((out / "summary.json").read_text())["steps"]
    assert [step["reused"] for step in steps if step["step"] in ("ingest", "subtypes")] == [True, True]
    assert all(step["reused"] for step in hd.run(study, out, methods=["subtypes"]).summary["steps"])
    assert all(file.exists() for file in pdfs)

    # As when a later release can no longer draw a stored result.
    monkeypatch.setattr(subtypes, "blocks", lambda result: result.gone)
    hd.redraw(out, format="png")
    assert all(file.exists() for file in pdfs) and list(out.glob("figures/*/flow.png"))


@pytest.mark.parametrize(("name", "width"), [("HNSC/oncoplot", 85), ("HNSC/accuracy", 85), ("HNSC/tci/survival", 180)])
def test_a_stored_figure_fits_a_journals_width_with_legible_text(reported, name, width):
    figure = hd.plot(reported, name, width=width)
    figure.savefig(file := io.BytesIO(), format="pdf")
    assert b"/Type3" not in file.getvalue() and figure.get_figwidth() * 25.4 == pytest.approx(width)
    assert min(text.get_fontsize() for text in figure.findobj(Text) if text.get_text()) >= 6
    inked = figure.get_tightbbox()
    assert inked.x0 > -0.02 and inked.x1 < figure.get_figwidth() + 0.02


def test_plot_takes_opened_results_and_descriptions(reported, two_cancers):
    assert hd.plot(hd.open_results(reported)["HNSC/gene_pairs"], "survival").axes[0].get_xlabel() == "Years"
    cohort = two_cancers.cohort.within("HNSC")
    legend = hd.plot(hd.describe_groups(cohort, cohort.clinical["sex"])).axes[0].get_legend()
    assert [text.get_text() for text in legend.get_texts()] == ["female", "male"]
    with pytest.raises(hd.UserError, match=r"It has: flow, oncoplot"):
        hd.plot(reported, "HNSC/oncoprint")


def test_a_mistake_or_a_folder_of_format_1_gets_a_message(reported, format_1):
    for out, options, message in [
        (format_1 / "results", {}, "is of format 1.*run the study again"),
        (reported, {"format": "tiff"}, "Choose from: svg, pdf, png"),
        (reported, {"width": 3.5}, "in millimeters"),
        (reported.parent, {}, "has no finished run"),
    ]:
        with pytest.raises(hd.UserError, match=message):
            hd.redraw(out, **options)
