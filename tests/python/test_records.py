"""Dense records, and the records of .ncast files."""

import json
import pickle

import numpy as np
import pytest
from kinds import PATH, SCHEMA, hits, plain

import narrowcast as nc

TYPES = {"energy": "ap_uint<11>", "place.x": "ap_int<6>", "place.y": "float16", "is_real": "bool"}


def payload_of(records):
    """By Python's integers: 34 bits each, the first member lowest."""
    whole = 0
    for index, (energy, (x, y), is_real) in enumerate(records.tolist()):
        code = energy | (x & 63) << 11 | int(np.float16(y).view("u2")) << 17 | is_real << 33
        whole |= code << 34 * index
    return whole.to_bytes((34 * len(records) + 7) // 8, "little")


def columns(records):
    place = records["place"]
    return {"energy": records["energy"], "place.x": place["x"], "place.y": place["y"]} | {
        "is_real": records["is_real"]
    }


def dicts(records):
    return [{"energy": e, "place": {"x": x, "y": y}, "is_real": r} for e, (x, y), r in records]


@pytest.mark.parametrize(
    "form", [np.asarray, columns, dicts, lambda records: nc.pack_records(records, TYPES)]
)
def test_every_form_of_records_gives_the_same_bits(form):
    data = SCHEMA.encode("Tile", {"hits": form(hits(37))})
    assert data.endswith(payload_of(hits(37)))
    assert bytes(SCHEMA.decode("Tile", data, packed=True)["hits"]) == payload_of(hits(37))


@pytest.mark.parametrize("shape", [(0,), (3, 5), (40_000,)])
def test_records_come_back_as_a_structured_array(shape):
    records = hits(int(np.prod(shape))).reshape(shape)
    decoded = SCHEMA.decode("Tile", SCHEMA.encode("Tile", {"hits": records}))["hits"]
    assert decoded.dtype == [
        ("energy", "u2"),
        ("place.x", "i1"),
        ("place.y", "f4"),
        ("is_real", "?"),
    ]
    for name, column in columns(records).items():
        np.testing.assert_array_equal(decoded[name], column)


def test_records_unpack_into_given_arrays():
    records = hits(9)
    data = SCHEMA.encode("Tile", {"hits": records})
    out = np.zeros_like(records)
    assert SCHEMA.decode("Tile", data, out={"hits": out})["hits"] is out
    assert (out == records).all()
    with pytest.raises(nc.Error, match="field hits.energy, index"):
        SCHEMA.decode("Tile", data, out={"hits": {"energy": np.empty(9, np.int8)}})


def test_packed_records_pickle_and_give_single_columns():
    packed = pickle.loads(pickle.dumps(nc.pack_records(hits(8), TYPES)))
    assert (packed.shape, packed.width, packed.nbytes) == ((8,), 34, 34)
    assert plain(packed.columns("energy")) == {"energy": hits(8)["energy"].tolist()}


def test_bad_records_name_the_member():
    records = hits(5)
    records["place"]["x"][3] = 32
    for given, place in (records, r"hits.place.x, index 3"), (dicts(records), r"hits\[3\].place.x"):
        with pytest.raises(nc.Error, match=f"field {place}: 32 is outside"):
            SCHEMA.encode("Tile", {"hits": given})
    with pytest.raises(nc.Error, match="field hits.*place.x"):
        SCHEMA.encode("Tile", {"hits": {"energy": [1]}})
    with pytest.raises(nc.Error, match="field hits.energy: the array's dtype"):
        SCHEMA.encode("Tile", {"hits": {"energy": ["a"]}})
    with pytest.raises(nc.Error, match="field hits: records need a structured array"):
        SCHEMA.encode("Tile", {"hits": np.zeros(3)})
    with pytest.raises(nc.Error, match="but the schema says"):
        other = nc.pack_records(hits(2), TYPES | {"place.y": "bfloat16"})
        SCHEMA.encode("Tile", {"hits": other})


def test_ncast_reads_the_records_that_python_wrote(tmp_path, ncast):
    path = tmp_path / "tiles.ncast"
    with nc.RecordWriter(path, SCHEMA, "Tile") as writer:
        for zoom in range(1, 4):
            writer.write({"zoom": zoom, "elevation": np.arange(zoom)})
        assert not path.exists()
    lines = ncast("unpack", path, "--to", "jsonl", "-o", "-").splitlines()
    assert [json.loads(line) for line in lines] == [
        {"zoom": zoom, "elevation": list(range(zoom))} for zoom in range(1, 4)
    ]
    tiles = nc.RecordFile(path)
    assert (tiles.type, len(tiles), tiles[-1]["zoom"]) == ("kinds.Tile", 3, 3)
    assert [tile["zoom"] for tile in tiles[:2]] == [1, 2]


def test_python_reads_a_record_whose_arrays_ncast_stored_apart(tmp_path, ncast):
    np.savez(tmp_path / "in.npz", elevation=np.arange(2000).reshape(40, 50), zoom=7)
    path = tmp_path / "tile.ncast"
    ncast("pack", tmp_path / "in.npz", "--schema", PATH, "--message", "Tile", "-o", path)
    (tile,) = nc.RecordFile(path)
    assert tile["zoom"] == 7
    np.testing.assert_array_equal(tile["elevation"], np.arange(2000).reshape(40, 50))


def test_a_failed_writer_leaves_no_file_but_a_live_one_can_be_recovered(tmp_path):
    path = tmp_path / "log.ncast"
    with pytest.raises(nc.Error, match="field zoom"), nc.RecordWriter(path, SCHEMA, "Tile") as log:
        log.write({"zoom": 1})
        log.write({"zoom": 99})
    assert list(tmp_path.iterdir()) == []

    log = nc.RecordWriter(path, SCHEMA, "Tile", live=True)
    log.write({"zoom": 1})
    with pytest.raises(nc.Error, match="cut off"):
        nc.RecordFile(path)
    with pytest.warns(RuntimeWarning, match="cut off"):
        assert len(nc.RecordFile(path, recover=True)) == 1
    log.close()
    with pytest.raises(nc.Error, match="closed"):
        log.write({})
    with nc.RecordWriter(path, SCHEMA, "Tile", live=True) as log:
        log.write({"zoom": 2})
    assert [tile["zoom"] for tile in nc.RecordFile(path)] == [1, 2]
