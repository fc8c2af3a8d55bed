"""Imports inside the package run one way."""

import ast
from pathlib import Path

import pytest

import deconvstats

PACKAGE = Path(deconvstats.__file__).parent
LAYERS = [
    "_version",
    "_arrays",
    "_progress",
    "_wording",
    "_optimiser",
    "_io",
    "_data",
    "errors",
    "sample",
    "priors",
    "_fourier",
    "_likelihood",
    "bandwidth",
    "results",
    "models",
    "_saved",
    "interop",
    "simulate",
    "__init__",
]


def imported_by(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}".split(".") for alias in node.names)
        elif isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)


@pytest.mark.parametrize("layer", LAYERS)
def test_a_layer_imports_only_from_those_before_it(layer):
    files = [*PACKAGE.glob(f"{layer}.py"), *PACKAGE.glob(f"{layer}/**/*.py")]
    names = [name for path in files for name in imported_by(path)]
    assert files
    assert not {name[0] for name in names} & {"rbridge", "rpy2", "validation"}
    used = {name[1] for name in names if name[0] == "deconvstats"}
    assert used <= set(LAYERS[: LAYERS.index(layer) + 1])


def test_every_module_has_a_layer():
    assert {
        path.relative_to(PACKAGE).parts[0].removesuffix(".py") for path in PACKAGE.rglob("*.py")
    } == set(LAYERS)
