"""What holds on a machine that has no R."""

import ast
import re
import subprocess
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import deconvstats as ds
import rbridge
from rbridge import _plain
from rbridge._entry import serve
from rbridge._phrases import PHRASES


def python(code, **options):
    blocked = "import sys; sys.modules['rpy2'] = None\n"
    command = [sys.executable, "-c", blocked + code]
    return subprocess.run(command, capture_output=True, text=True, **options)


def test_the_bridge_says_what_to_install():
    done = python("import deconvstats, rbridge._entry; print('imported'); rbridge.load()")
    assert done.stdout == "imported\n"
    assert "ImportError: rbridge needs R and rpy2" in done.stderr


@pytest.mark.parametrize(
    ("argument", "message"),
    [(__file__, "needs R and rpy2"), ("none.R", "no R script")],
)
def test_the_command_says_what_is_missing(argument, message):
    code = f"sys.argv[1:] = [{argument!r}]; from rbridge.__main__ import main; main()"
    done = python(code, env={"PATH": "", "PYTHONPATH": str(rbridge.PACKAGE.parents[1])})
    assert done.returncode == 1
    assert message in done.stderr
    assert "Traceback" not in done.stderr


def test_no_r_file_redefines_a_name_of_another():
    code = "\n".join(path.read_text("utf-8") for path in (rbridge.PACKAGE / "R").glob("*.R"))
    counts = Counter(re.findall(r"^(\S+) <- ", code, re.MULTILINE))
    assert {name: count for name, count in counts.items() if count > 1} == {}
    assert "deconv_kde" in counts


def test_both_packages_have_one_version():
    assert f"Version: {ds.__version__}\n" in (rbridge.PACKAGE / "DESCRIPTION").read_text()


def test_a_new_class_and_its_options_need_no_bridge_code(monkeypatch):
    class Novel:
        def __init__(self, values, *, shift=0):
            self.values = values + shift

        def fit(self, power=1, rng=None):
            return {"values": self.values**power, "seeded": rng is not None}

    monkeypatch.setattr(ds, "Novel", Novel, raising=False)
    steps = {"Novel": [np.arange(3.0)], "fit": []}
    request = {"steps": steps, "seed": 1.0}
    reply = serve(request | {"options": {"power": 2.0, "shift": 1.0}})
    assert (list(reply["value"]["values"]), reply["value"]["seeded"]) == ([1, 4, 9], True)
    assert "random" not in reply
    error = serve(request | {"options": {"shfit": 1.0}})["error"]
    assert error["message"] == "Unknown argument 'shfit'. Choose from shift, power, rng."


def test_threads_share_the_live_fits():
    model = ds.DeconvKDE([1, 2, 4, 7, 8], ds.Normal(sd=1))

    def round_trip(h):
        fields = _plain.encode(model.fit(h))["fields"]
        return _plain.live(fields["id"], fields["state"].tobytes()).bw

    bandwidths = [1.0 + k % 12 for k in range(120)]  # More fits than are kept.
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(round_trip, bandwidths)) == bandwidths


def test_r_has_its_own_form_of_each_marked_phrase():
    marked = {
        node.args[0].value
        for path in Path(ds.__file__).parent.rglob("*.py")
        for node in ast.walk(ast.parse(path.read_text("utf-8")))
        if isinstance(node, ast.Call)
        and getattr(node.func, "id", None) == "say"
        and isinstance(node.args[0], ast.Constant)
    }
    assert "missing='drop'" in marked
    assert marked <= set(PHRASES)


def test_messages_speak_r_only_to_r():
    values = np.array([1.0, np.nan, 3.0, 4.0])
    steps = {"DeconvKDE": [values, ds.Normal(sd=1)]}
    request = {"steps": steps, "options": {}, "seed": 1.0, "roles": {"endog": "NaN count"}}
    message = serve(request | {"rows": np.array([4.0, 7, 8, 9])})["error"]["message"]
    assert "(NA) in NaN count (1, the first at position 7). Pass na.rm = TRUE" in message
    with pytest.raises(ValueError, match=r"in endog \(1, the first at position 1\). Pass missing="):
        ds.DeconvKDE(values, ds.Normal(sd=1))


def test_no_message_says_nan_unmarked():
    def words(node):
        if isinstance(node, ast.Constant) and isinstance(node.value, str):
            yield node.value
        elif getattr(getattr(node, "func", None), "id", None) != "say" and not (
            isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
        ):
            for child in ast.iter_child_nodes(node):
                yield from words(child)

    for path in Path(ds.__file__).parent.rglob("*.py"):
        assert not [text for text in words(ast.parse(path.read_text("utf-8"))) if "NaN" in text]


@pytest.mark.parametrize("interactive", [False, True])
def test_only_an_interactive_r_is_shown_progress(interactive, monkeypatch, capsys):
    monkeypatch.setattr("deconvstats._progress._DELAY", 0.0)
    monkeypatch.setattr(sys, "ps1", ">>> ", raising=False)
    w = np.random.default_rng(0).normal(size=(200, 2))
    steps = {"DeconvJoint": [w, ds.Normal(sd=0.5)], "fit": [], "nobs": []}
    request = {"steps": steps, "options": {}, "seed": 1.0}
    assert serve(request | ({"interactive": True} if interactive else {}))["value"] == 200
    assert bool(capsys.readouterr().err) == interactive


def test_the_bridge_uses_no_private_name():
    folder = rbridge.PACKAGE.parent
    python = "\n".join(path.read_text("utf-8") for path in folder.glob("*.py"))
    r = "\n".join(path.read_text("utf-8") for path in (rbridge.PACKAGE / "R").glob("*.R"))
    modules = set(re.findall(r"(?:from|import) (deconvstats[.\w]*)", python))
    assert modules == {"deconvstats", "deconvstats.interop"}
    assert not re.findall(r'(?:step\(|deconv_call\(\w+, )"(?:[\w.]*\.)?_', r)
