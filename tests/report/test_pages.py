import html
import re

import numpy as np
import pandas as pd
from scipy.stats import false_discovery_control

from hnsc_dist.annotation.portrait import Facts
from hnsc_dist.pipeline.shown import Shown
from hnsc_dist.report import answers
from hnsc_dist.report.blocks import Table, table_record
from hnsc_dist.report.chapters import _finding
from hnsc_dist.report.glossary import SPELLINGS, TERMS
from hnsc_dist.stats.correction import corrected_gains
from tests.conftest import ROOT, read_tsv

PANEL = Facts(90, {"expression": 80, "mutations": 90}, "hpv: negative", ["age"], "os", 90, 30, 2.5, 749, 0, {})


def text_of(page, section):
    inner = re.search(rf'<section id="{section}">(.*?)</section>', page.read_text(), re.DOTALL)[1]
    return html.unescape(re.sub("<[^>]*>", "", inner))


def models(*gains):
    table = pd.DataFrame({"gain": gains, "endpoint": "os", "label": list("ABCDEFGHIJ"[: len(gains)])})
    return corrected_gains(table.assign(gain_low=table["gain"] - 0.04, c_index=table["gain"] + 0.6))


def test_the_first_screen_answers_from_the_results(reported):
    page, tables = reported / "report/HNSC.html", reported / "tables/HNSC"
    summary, drivers = text_of(page, "summary"), read_tsv(tables / "tci/drivers.tsv")
    assert re.findall("<dt>(.*?)</dt>", page.read_text())[:5] == ["Data", "Limits", "Drivers", "Subtypes", "Prediction"]
    assert (
        f"{len(drivers)} drivers" in summary and drivers.nlargest(1, "altered")["driver"].item().lstrip("'") in summary
    )
    assert "covers only 400 genes" in summary.lower()
    assert all(f"{size}" in summary for size in read_tsv(tables / "subtypes/patients.tsv")["group"].value_counts())
    assert "paper" not in summary
    sentences = Shown(reported).first_screen
    assert 3 <= len(sentences) <= 6 and not any(re.search(r"\. [A-Z]", sentence) for sentence in sentences)


def test_findings_are_corrected_across_methods_and_cancers(reported):
    tested = read_tsv(reported / "tables/findings.tsv").dropna(subset="p")
    assert tested["cancer"].nunique() == 2 and tested["method"].nunique() == 3
    assert np.allclose(tested["q"], false_discovery_control(tested["p"]), atol=0)
    marked = sum(page.read_text().count('<li class="holds">') for page in reported.glob("report/*.html"))
    assert marked == (tested["q"] <= 0.05).sum() > 0
    lost = _finding("It differs.", p=0.03, q=0.2)
    assert not lost["holds"] and lost["verdict"].startswith("May be chance")


def test_a_gain_that_is_one_of_many_is_not_called_better():
    assert answers.prediction_sentence(models(0.045), "age", "here").startswith("A predicts overall survival better")
    assert answers.prediction_sentence(models(0.045, 0, 0, -0.2), "age", "here").startswith("No model predicts")
    assert answers.prediction_sentence(models(0, 0.1, 0, 0), "age", "here").startswith("B predicts")


def test_the_data_and_their_limits_are_told():
    assert answers.data_sentence({"HNSC": PANEL}) == (
        "90 patients with HNSC (only those with hpv: negative), measured for expression (80) and mutations; 30 deaths "
        "in a median follow-up of 2.5 years."
    )
    limits = answers.limits_sentence({"HNSC": PANEL}, answers.Coverage(0, 1, ["CasP"], validated=True))
    assert re.fullmatch("CasP failed; expression covers only 749 genes.*under 50 events.*", limits)


def test_no_page_names_a_patient(reported):
    patients = re.compile("|".join(read_tsv(reported.parent / "study/clinical.tsv")["patient"].unique()))
    for page in [reported / "report.html", *reported.glob("report/*")]:
        assert not patients.search(
            re.sub(r'<script.*|src="[^"]*"|<style>.*</style>', "", page.read_text(), flags=re.DOTALL)
        )
    assert "P001" not in str(table_record(Table("Scores.", pd.DataFrame({"patient": ["P001"], "risk": 1}))))


def test_the_methods_paragraph_follows_the_settings_and_cites(reported):
    text = (reported / "report/methods.txt").read_text()
    assert "2 repeats of 5-fold" in text and "false discovery rate of 10%" in text and "autoencoder" not in text
    listed = re.findall(r"^\[(\d)\] ", text, re.MULTILINE)
    assert re.findall(r" \[(\d)\]\.", text) == listed and "10.3390/cancers14194825" in text


def test_the_manual_has_the_reports_glossary():
    page = (ROOT / "docs/glossary.md").read_text()
    assert [row for term in TERMS if (row := f"| {term.name} | {term.meaning} |") not in page] == []


def test_a_term_is_found_as_a_whole_word():
    found = SPELLINGS.finditer("Held-out C = 0.6 for hepatitis C (q <= 0.05), with 12 events and a screwdriver")
    assert [TERMS[match.lastindex - 1].name for match in found] == ["C", "q", "Event"]
