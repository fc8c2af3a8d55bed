"""The README and the manual say what the package does."""

import re

import pytest

from validation import pages


def name(page):
    return str(page.relative_to(pages.ROOT))


@pytest.mark.parametrize("page", [p for p in pages.PAGES if pages.examples(p)], ids=name)
def test_examples_run_and_print_what_the_page_shows(page, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert len(pages.run(page)) > 1
    printed = capsys.readouterr().out.split()
    for shown in re.findall(r"^```output\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL):
        assert " ".join(shown.split()) in " ".join(printed)


@pytest.mark.parametrize("page", pages.PAGES, ids=name)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text())
    assert [link for link in links if not (page.parent / link).exists()] == []


def test_the_site_lists_every_page():
    docs = pages.ROOT / "docs"
    listed = {"index", *(docs / "index.md").read_text().splitlines()}
    assert {page.stem for page in docs.glob("*.md")} - listed == set()
