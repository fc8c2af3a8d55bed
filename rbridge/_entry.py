"""The one function that R calls, whichever transport carries the call."""

import re
import warnings
from typing import Any

import numpy as np

import deconvstats as ds
from deconvstats.interop import Wording, lending, showing_progress
from rbridge._phrases import PHRASES, literal
from rbridge._plain import NotLiveError, RFunctionError, decode, encode
from rbridge._steps import LackingError, follow


def serve(request: dict[str, Any]) -> dict[str, Any]:
    """Answer a request of plain data with plain data. Errors and warnings are part of the answer.

    The request's `steps` are followed from its `target`, or else from the deconvstats module.
    Messages use its `roles`, the user's names for arguments, and `rows`, the user's row numbers.
    Its `lent` columns are R's own, and stay with the fit there. Progress bars are shown only if
    it says that R is `interactive`.
    """
    rng = np.random.default_rng(int(request["seed"]))
    untouched = _position(rng)
    reply: dict[str, Any] = {}
    phrases = PHRASES | dict(request.get("roles", ()))
    wording = Wording(phrases, request.get("rows", ()), first=1, literal=literal)
    lent, bars = lending(request.get("lent", ())), showing_progress("interactive" in request)
    with warnings.catch_warnings(record=True) as caught, wording.in_use(), lent, bars:
        try:
            asked = decode(request)
            value = follow(asked.get("target", ds), asked["steps"], asked["options"], rng)
            reply["value"] = encode(value)
        except NotLiveError:
            reply["resend"] = True
        except RFunctionError:
            reply["failed_in_r"] = True
        except LackingError as error:
            reply |= {"error": _condition(AttributeError(*error.args)), "lacking": True}
        except Exception as error:
            reply["error"] = _condition(error)
    warned = {str(warning.message): warning.message for warning in caught}
    if warned:
        reply["warnings"] = [_condition(warning) for warning in warned.values()]
    if _position(rng) != untouched:
        reply["random"] = True
    return reply


def _position(rng: Any) -> tuple[Any, int]:
    return rng.bit_generator.state, rng.bit_generator.seed_seq.n_children_spawned


def _condition(problem: BaseException | str) -> dict[str, str]:
    message = str(problem) or type(problem).__name__
    kind = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", type(problem).__name__).lower()
    return {"message": message, "class": f"deconv_{kind}"}
