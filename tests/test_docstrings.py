"""Every public name says what it takes and what it gives, in numpydoc's sections."""

import dataclasses
import inspect
import re

import pytest

import deconvstats as ds
from rbridge import PACKAGE

PUBLIC = {name: getattr(ds, name) for name in ds.__all__}
PUBLIC |= {
    f"simulate.{name}": value
    for name, value in vars(PUBLIC.pop("simulate")).items()
    if name[0] != "_" and getattr(value, "__module__", None) == "deconvstats.simulate"
}
# These are for the package's own classes; a user's subclass is saved without them.
SAVING_HOOKS = {"saved_state", "restored", "rowless_state"}


def section(doc, title):
    found = re.search(rf"^{title}\n-+\n(.*?)(?=^\w[\w ]*\n-+$|\Z)", doc, re.M | re.S)
    return found[1] if found else ""


def undocumented(value):
    """The parameters that the docstring does not describe, and "Returns" if that is missing."""
    doc, signature = inspect.getdoc(value) or "", inspect.signature(value)
    lines = section(doc, "Parameters").splitlines()
    if inspect.isclass(value):  # A class that users are given, and do not make, has attributes.
        for owner in value.__mro__:
            inherited = ["Parameters"] * dataclasses.is_dataclass(value)
            for title in ["Attributes", *inherited]:
                lines += section(inspect.getdoc(owner) or "", title).splitlines()
    heads = [line.split(":")[0] for line in lines if line[:1].strip()]
    named = {"self", *re.findall(r"\w+", " ".join(heads))}
    missing = [name for name in signature.parameters if name not in named and name[0] != "_"]
    gives = not inspect.isclass(value) and signature.return_annotation is not None
    return missing + ["Returns"] * (gives and not section(doc, "Returns").strip())


def members(value):
    names = [name for name in dir(value) if name[0] != "_" and name not in SAVING_HOOKS]
    return {name: getattr(value, name) for name in names} if inspect.isclass(value) else {}


@pytest.mark.parametrize("name", PUBLIC)
def test_parameters_and_returns(name):
    value = PUBLIC[name]
    callables = {"": value} | {k: v for k, v in members(value).items() if inspect.isroutine(v)}
    # A cached property passes for a routine, but cannot be called.
    faults = {key: undocumented(item) for key, item in callables.items() if callable(item)}
    assert {key: fault for key, fault in faults.items() if fault} == {}


def test_the_check_finds_what_is_missing():
    def function(x, y) -> float:
        """Parameters
        ----------
        x : float
            Not y.
        """

    assert undocumented(function) == ["y", "Returns"]


@pytest.mark.parametrize("name", ["DeconvKDE", "DeconvCDF", "DeconvReg"])
def test_estimators_give_full_references(name):
    references = section(inspect.getdoc(PUBLIC[name]), "References").split(".. [")[1:]
    assert references
    for reference in references:
        assert re.search(r"\(\d{4}\)\..+\..+\d+-\d+\.", " ".join(reference.split()))


def test_no_help_speaks_of_a_paper_without_naming_it():
    texts = {path.name: path.read_text() for path in (PACKAGE / "man").glob("*.Rd")}
    for name, value in PUBLIC.items():
        for key, item in ({"": value} | members(value)).items():
            texts[f"{name}.{key}"] = inspect.getdoc(item) or ""
    vague = [name for name, text in texts.items() if re.search(r"[Tt]he\s+papers?\b", text)]
    assert [name for name in vague if not re.search(r"\(\d{4}\)", texts[name])] == []
