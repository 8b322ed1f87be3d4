"""The pages in headless Chromium, used as a reader would."""

import base64

import pandas as pd
import pytest

from tests.conftest import read_tsv
from tests.report.conftest import MARKUP


def table_with(browser, section, title):
    tables = browser.all(f"#{section} .table")
    return next(table for table in tables if title in [cell.text for cell in browser.all("th", table)])


def column(browser, table, title):
    place = [cell.text for cell in browser.all("th", table)].index(title) + 1
    return [cell.text for cell in browser.all(f"tbody td:nth-child({place})", table)]


def heading(browser, table, title):
    return next(cell for cell in browser.all("th", table) if cell.text == title)


def downloaded(browser, button, name):
    from selenium.webdriver.support.wait import WebDriverWait

    button.click()
    WebDriverWait(browser.driver, 20, 0.05).until(lambda _: (browser.downloads / name).exists())
    return browser.downloads / name


def test_a_table_sorts_filters_and_downloads_all_its_rows(browser, reported):
    findings = read_tsv(reported / "tables/findings.tsv")
    browser.open(reported / "report.html")
    table = table_with(browser, "findings", "q")
    assert f"of {len(findings)}" in table.text and len(column(browser, table, "q")) == 10 < len(findings)

    for ascending in (True, False):
        heading(browser, table, "q").click()
        expected = findings["q"].dropna().sort_values(ascending=ascending).head(10).tolist()
        shown = column(browser, table, "q")[: len(expected)]
        assert list(map(float, shown)) == pytest.approx(expected, rel=0.05, abs=0)

    browser.all("input[type=search]", table)[0].send_keys("gene-pair signature")
    assert sorted(column(browser, table, "Cancer")) == ["HNSC", MARKUP["LUSC"]]
    saved = pd.read_csv(downloaded(browser, browser.all(".dt-button", table)[0], "findings-table-1.csv"))
    wanted = findings[findings["claim"].str.contains("gene-pair signature")].sort_values("q", ascending=False)
    assert saved["Cancer"].tolist() == wanted["cancer"].tolist()
    assert saved["q"].tolist() == pytest.approx(wanted["q"].tolist(), rel=1e-6, abs=0)


def test_users_text_stays_text_on_the_page_and_in_a_download(browser, reported):
    browser.open(reported / "report.html")
    next(link for link in browser.all("#cancers a") if link.text == MARKUP["LUSC"]).click()
    assert browser.all("h1")[0].text.startswith(MARKUP["LUSC"])
    table = table_with(browser, "cohort", "Altered")
    heading(browser, table, "Gene").click()
    assert any(name.startswith(MARKUP["GENE"]) for name in column(browser, table, "Gene"))
    assert not browser.all("main b, main i, main img:not([src^='data:'])")
    genes = pd.read_csv(downloaded(browser, browser.all(".dt-button", table)[0], "cohort-table-2.csv"))["Gene"]
    assert len(genes) == 20 and genes.str.startswith("'" + MARKUP["GENE"]).any() and not genes.str.startswith("=").any()


def test_no_request_leaves_a_page_and_no_script_fails(browser, reported):
    browser.driver.get_log("browser")
    for page in (reported / "report.html", reported / "report/HNSC.html"):
        browser.open(page)
        assert [address for address in browser.requests() if not address.startswith("data:")] == [page.as_uri()]
        assert browser.all(".dataTable") and all(image.get_property("naturalWidth") for image in browser.all("img"))
    assert browser.driver.get_log("browser") == []


@pytest.mark.parametrize("width", [1280, 500])
def test_the_contents_stay_in_view_and_all_works_by_keyboard(browser, reported, width):
    from selenium.webdriver import ActionChains, Keys

    run = browser.driver.execute_script
    browser.open(reported / "report/HNSC.html", width)
    assert run("return document.documentElement.scrollWidth <= innerWidth")
    ActionChains(browser.driver).send_keys(Keys.TAB * 3, Keys.ENTER).perform()
    assert browser.driver.current_url.endswith("#cohort") and run("return scrollY") > 0
    assert run("return document.querySelector('nav').getBoundingClientRect().top") == 0

    term = next(term for term in browser.all("#summary .term") if term.text == "clinical model")
    term.send_keys(Keys.ENTER)
    assert "clinical variables alone" in browser.all(":popover-open")[0].text
    term.send_keys(Keys.ESCAPE)
    table = table_with(browser, "cohort", "Altered")
    most = int(column(browser, table, "Altered")[0])
    browser.all("[tabindex]", heading(browser, table, "Altered"))[0].send_keys(Keys.ENTER)
    assert int(column(browser, table, "Altered")[0]) < most
    browser.all("nav a")[0].send_keys(Keys.ENTER)
    assert browser.driver.current_url.endswith("/report.html#cancers")


def test_printing_opens_what_is_folded(browser, reported):
    browser.open(reported / "report.html")
    assert not browser.all("details[open]")
    assert base64.b64decode(browser.driver.print_page()).startswith(b"%PDF")
    assert len(browser.all("details[open]")) == len(browser.all("details")) > 0
