"""The README and the manual say what the package does."""

import re

import pytest

import deconvstats as ds
from validation import pages


@pytest.mark.parametrize(
    "page", [p for p in pages.PAGES if pages.examples(p)], ids=lambda page: page.name
)
def test_examples_run_and_print_what_the_page_shows(page, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert len(pages.run(page)) > 1
    printed = capsys.readouterr().out.split()
    for shown in re.findall(r"^```output\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL):
        assert " ".join(shown.split()) in " ".join(printed)


@pytest.mark.parametrize("page", pages.PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text())
    assert [link for link in links if not (page.parent / link).exists()] == []


def test_the_reference_names_everything_public():
    reference = (pages.ROOT / "docs" / "api.md").read_text()
    names = {*ds.__all__, *ds.simulate.__all__}
    for public in ds.__all__:
        if isinstance(cls := getattr(ds, public), type) and public.startswith("Deconv"):
            names.update(name for name in dir(cls) if not name.startswith("_"))
    assert [name for name in sorted(names) if not re.search(rf"[`.]{name}\b", reference)] == []
