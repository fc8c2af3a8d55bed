"""Any file that `save` did not write gets one clear error, without taking the memory."""

import io
import json
import pickle
import tracemalloc
import zipfile
from pathlib import Path

import numpy as np
import pytest

import deconvstats as ds
from deconvstats._io import archive

RELEASED = Path(__file__).with_name("saved") / "0.1.0" / "ebbs.npz"


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    path = tmp_path_factory.mktemp("saved") / "fit"
    ds.DeconvKDE([1, 2, 4, 7, 8], ds.Normal(sd=1)).fit().save(path)
    return path.read_bytes()


@pytest.fixture
def assert_refused(tmp_path):
    def check(content, match="damaged or was not written by deconvstats"):
        (tmp_path / "fit").write_bytes(content)
        with pytest.raises(ValueError, match=match):
            ds.load(tmp_path / "fit")

    return check


def members_of(content):
    with np.load(io.BytesIO(content)) as members:
        return dict(members)


def zipped(members, comment=b"", compression=zipfile.ZIP_STORED):
    """Arrays become .npy files, and bytes are written as they are."""
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", compression) as written:
        written.comment = comment
        for name, value in members.items():
            with written.open(f"{name}.npy", "w", force_zip64=True) as member:
                member.write(value) if isinstance(value, bytes) else np.save(member, value)
    return file.getvalue()


def text(value):
    return np.frombuffer(value, np.uint8)


def sealed(description, arrays=b""):
    archive.write(file := io.BytesIO(), {"description": [description], "arrays": [arrays]})
    return file.getvalue()


def test_flipped_bits(whole, assert_refused):
    second = zipfile.ZipFile(io.BytesIO(whole)).infolist()[1].header_offset
    framing = [*range(200), *range(second, second + 200), *range(len(whole) - 200, len(whole))]
    for place in [*framing, *range(0, len(whole), len(whole) // 50)]:
        flipped = bytearray(whole)
        flipped[place] ^= 1 << place % 8
        assert_refused(flipped)


def test_cut_padded_and_foreign_files(whole, assert_refused):
    other = zipped({"other": np.ones(3)})
    for content in (whole[:-1], whole[1:], whole + b"0", b"0" + whole, b"", pickle.dumps(1), other):
        assert_refused(content)


def test_edited_and_zipped_again(whole, assert_refused):
    members, seal = members_of(whole), whole[-archive.SEAL_SIZE :]
    assert zipped(members, seal) == whole
    values, description = members["arrays"].copy(), members["description"].tobytes()
    values[7] ^= 1
    edits = [{"arrays": values}]
    for old, new in [(b'"sd":1.0', b'"sd":2.0'), (b'"version":8', b'"version":1')]:
        edits.append({"description": text(description.replace(old, new))})
    for edit in edits:
        assert_refused(zipped(members | edit))
        assert_refused(zipped(members | edit, seal))


def test_absurd_files_take_no_memory(whole, assert_refused):
    header = io.BytesIO()
    shape = {"descr": "<f8", "fortran_order": False, "shape": (10**9,)}
    np.lib.format.write_array_header_1_0(header, shape)
    old, bomb = members_of(RELEASED.read_bytes()), np.zeros(30_000_000, np.uint8)
    heading = b'{"format":"deconvstats","version":%d,"content":%s}'
    files = [
        zipped(old | {"array0": header.getvalue()}),
        zipped(old | {"array0": old["array0"][:5]}),
        zipped(old | {"array0": np.array([None] * 40)}),
        zipped({"description": header.getvalue()}),
        zipped(old | {"array0": bomb}, compression=zipfile.ZIP_DEFLATED),
        zipped({"description": text(heading % (1, b"[" * 10**5 + b"]" * 10**5))}),
        zipped({"description": text(heading % (1, b"3"))}),
        sealed(heading % (2, b'{"bytes":[0,"<f8",[1000000000,1000],"C"]}')),
    ]
    tracemalloc.start()
    try:
        for content in files:
            assert_refused(content)
        assert tracemalloc.get_traced_memory()[1] < 5_000_000
    finally:
        tracemalloc.stop()


def test_each_release_can_tell_that_a_file_is_newer(whole, assert_refused):
    description = json.loads(members_of(whole)["description"].tobytes())  # As 0.1.0 reads it.
    assert (description["format"], description["version"]) == ("deconvstats", 8)
    newer = json.dumps({"format": "deconvstats", "version": 99}).encode()
    assert_refused(zipped({"description": text(newer)}), "Upgrade")
