"""The saved form of results: one JSON description, and the arrays that it points into.

Nothing in it is code, so it is safe to open. It holds the data, the choices and the answers.
"""

import contextlib
import json
import os
import shutil
import tempfile
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import IO, Any

import numpy as np

from deconvstats._arrays import read_only
from deconvstats._io import archive
from deconvstats._io.lazy import RECIPES, Lazy, LazyMap, Scaffold, ready
from deconvstats._io.lending import lent_columns, lent_number
from deconvstats._io.storage import MAKERS, State, saved_form
from deconvstats._version import __version__
from deconvstats._wording import say

FORMAT = "deconvstats"
VERSION = 8
# Files carry a checksum from this version on.
_FIRST_SEALED = 2
# In bytes: enough for any of NumPy's numbers.
_ALIGNMENT = 16
_PLAIN = (float, str, int, type(None))


def save(results: object, path: str | os.PathLike[str]) -> None:
    target = Path(path).expanduser().resolve()
    if not target.parent.is_dir():
        raise FileNotFoundError(f"Cannot save to {path}: create the folder {target.parent} first.")
    # Writing beside the target and renaming leaves an old file whole if anything fails.
    with tempfile.TemporaryDirectory(dir=target.parent) as folder:
        draft = Path(folder) / "draft"
        with draft.open("w+b") as file:
            write(results, file, complete=True)
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)


def write(results: object, file: IO[bytes], complete: bool) -> list[np.ndarray]:
    """With `complete`, lazy parts are made first. Otherwise the unmade ones stay recipes.

    Lent columns then stay outside the file too, and are returned.
    """
    encoder = _Encoder(complete)
    heading = {"format": FORMAT, "version": VERSION, "package": __version__}
    text = json.dumps(
        heading | {"content": encoder.encode(results)}, separators=(",", ":"), check_circular=False
    )
    archive.write(file, {"description": [text.encode()], "arrays": encoder.pieces})
    return encoder.borrowed


def read(
    file: IO[bytes], name: str, migrations: Mapping[int, Mapping[str, Any]], kind: type
) -> Any:
    """`migrations` has, for each earlier format, the makers that differ from today's."""
    try:
        members = archive.Archive(file)
        description = json.loads(members.array("description").tobytes())
        version = description["version"]
        lost_seal = _FIRST_SEALED <= version <= VERSION and not members.is_sealed
        if description["format"] != FORMAT or lost_seal:
            raise ValueError("This is not the file that was written.")
        if version <= VERSION:
            makers = MAKERS if version == VERSION else {**MAKERS, **migrations[version]}
            content = _Decoder(members, makers).decode(description["content"])
            if not isinstance(content, kind):
                raise TypeError(f"The file holds a {type(content).__name__}.")
            return content
    except MemoryError:
        raise
    except Exception as error:  # Damage can surface in zip, JSON, NumPy, pandas or a maker.
        raise ValueError(
            f"{name} is damaged or was not written by "
            + say("deconvstats' save()")
            + ". Check the path, or fit and save again."
        ) from error
    raise ValueError(
        f"{name} has format version {version}, and this release reads up to version {VERSION}. "
        "Upgrade deconvstats to open it."
    )


class _Encoder:
    """An array or object that is met twice is written once."""

    def __init__(self, complete: bool) -> None:
        self.complete, self.size = complete, 0
        self.pieces: list[Any] = []
        self.borrowed: list[np.ndarray] = []
        # The objects are held, so that their ids stay their own.
        self._seen: dict[int, tuple[int, Any]] = {}

    def encode(self, value: Any) -> Any:
        if isinstance(value, _PLAIN):
            return value
        if isinstance(value, (tuple, list)):
            return [self.encode(item) for item in value]
        if isinstance(value, complex):
            return {"type": "complex", "state": {"real": value.real, "imag": value.imag}}
        if isinstance(value, np.generic):
            return value.item()
        if id(value) in self._seen:
            return {"same": self._seen[id(value)][0]}
        self._seen[id(value)] = (number := len(self._seen)), value
        if isinstance(value, np.ndarray):
            if not self.complete and (lent := lent_number(value)) is not None:
                self.borrowed.append(value)
                return {"id": number, "lent": lent}
            return {"id": number, "bytes": self._pooled(value)}
        kind, state = self._form(value)
        return {"id": number, "type": kind, "state": {k: self.encode(v) for k, v in state.items()}}

    def _pooled(self, array: np.ndarray) -> list[Any]:
        order: Any = "F" if array.flags.fnc else "C"
        place = [self.size, array.dtype.str, array.shape, order]
        padding = -array.nbytes % _ALIGNMENT
        self.pieces += [array.ravel(order).view(np.uint8), *[bytes(padding)] * bool(padding)]
        self.size += array.nbytes + padding
        return place

    def _form(self, value: Any) -> tuple[str, State]:
        # A part that these data do not allow stays a recipe, and gives its error on use.
        match value:
            case Scaffold():
                return "scaffold", _recipe(value)
            case Lazy():
                if value.make not in RECIPES.values():
                    return "ready", {"value": value.value}
                if self.complete or value.is_made:
                    with contextlib.suppress(ValueError):
                        return "ready", {"value": value.value}
                return "lazy", _recipe(value)
            case LazyMap():
                if self.complete:
                    value.complete()
                needed, made = (value.needed.start, value.needed.stop), value.made.copy().items()
                return "lazy map", _recipe(value) | {"needed": needed, "made": list(made)}
            case dict():
                return "dict", {"items": list(value.items())}
        return saved_form(value)


def _recipe(part: Lazy[Any] | LazyMap[Any]) -> State:
    return {"make": part.make.__name__, "arguments": part.arguments}


MAKERS.update(
    {
        "dict": lambda items: dict(items),
        "complex": complex,
        "ready": ready,
        "lazy": lambda make, arguments: Lazy(RECIPES[make], *arguments),
        "scaffold": lambda make, arguments: Scaffold(RECIPES[make], *arguments),
        "lazy map": lambda make, arguments, needed, made: LazyMap(
            RECIPES[make], arguments, range(*needed), made
        ),
    }
)


class _Decoder:
    def __init__(self, members: archive.Archive, makers: Mapping[str, Callable[..., Any]]) -> None:
        self.members, self.makers = members, makers
        self._seen: dict[int | None, Any] = {}

    def decode(self, value: Any) -> Any:
        match value:
            case list():
                return tuple(self.decode(item) for item in value)
            case {"same": number}:
                return self._seen[number]
            case {"array": name}:
                return self.members.array(name)
            case {"lent": number}:
                made = read_only(lent_columns()[number].view())
            case {"bytes": place}:
                made = archive.view(self.members.array("arrays"), *place)
            case {"type": kind, "state": state}:
                made = self.makers[kind](**{key: self.decode(item) for key, item in state.items()})
            case _:
                return value
        self._seen[value.get("id")] = made
        return made
