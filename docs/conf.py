"""The site's settings. `make docs` builds it."""

import inspect
import sys
from collections import defaultdict
from pathlib import Path

from numpydoc.docscrape import NumpyDocString
from pygments.lexers import TextLexer

DOCS = Path(__file__).parent
sys.path.insert(0, str(DOCS.parent))

import deconvstats as ds  # noqa: E402
import rbridge  # noqa: E402

project, release = "deconvstats", ds.__version__
extensions = ["myst_parser", "numpydoc", "sphinx.ext.autodoc", "sphinx.ext.autosummary"]
templates_path = exclude_patterns = ["_templates"]
html_theme = "furo"
html_title = f"{project} {release}"
html_show_copyright = False
default_role = "literal"
myst_heading_anchors = 3
autodoc_default_options = {
    "members": True,
    "inherited-members": True,
    "exclude-members": "saved_state, restored",
}
autodoc_typehints = "none"
numpydoc_class_members_toctree = numpydoc_show_class_members = False
# Some file systems would confuse it with the function `density`.
autosummary_filename_map = {"deconvstats.simulate.Density": "deconvstats.simulate.Density-class"}

#: The reference's pages, by the subpackage that defines a name. Any other goes under "Other".
TOPICS = {
    "models": "Models",
    "errors": "Errors",
    "results": "Results",
    "bandwidth": "Selectors",
    "priors": "Priors",
    "simulate": "Simulation",
}


def write_reference():
    """A page for each topic, listing its public names. Autosummary gives each name a page."""
    names = defaultdict(list)
    for module in (ds, ds.priors, ds.simulate, rbridge):
        for name in sorted(module.__all__):
            if not inspect.ismodule(value := getattr(module, name)):
                home = value.__module__ if callable(value) else module.__name__
                topic = TOPICS.get([*home.split("."), ""][1], "Other")
                names[topic].append(f"   ~{module.__name__}.{name}\n")
    (DOCS / "api").mkdir(exist_ok=True)
    for topic, lines in names.items():
        head = f"{topic}\n{'=' * len(topic)}\n\n.. autosummary::\n"
        options = "   :toctree: names\n   :template: name.rst\n   :signatures: none\n\n"
        (DOCS / "api" / f"{topic.lower()}.rst").write_text(head + options + "".join(lines))


def inherit_attributes(app, what, name, value, options, lines):
    """Add the attributes that a class's bases describe, since most bases have no page."""
    if what == "class":
        bases = [base for base in value.__mro__ if base.__module__.startswith("deconvstats.")]
        docs = [NumpyDocString(inspect.getdoc(base) or "") for base in reversed(bases)]
        doc = NumpyDocString("\n".join(lines))
        doc["Attributes"] = list({a.name: a for d in docs for a in d["Attributes"]}.values())
        lines[:] = str(doc).splitlines()


def setup(app):
    app.connect("autodoc-process-docstring", inherit_attributes, priority=400)  # Before numpydoc.
    app.add_lexer("output", TextLexer)
    app.add_lexer("ipython", TextLexer)
    write_reference()
