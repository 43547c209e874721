import pickle
import re
import threading
import types

import numpy as np
import pytest
from kinds import SCHEMA, plain

import narrowcast as nc

OLD = nc.parse_schema("""
    syntax = "proto2";
    enum Mode { FAST = 1; SLOW = 2; }
    message Old {
      required int32 id = 1;
      optional string unit = 2 [default = "m"];
      optional Mode mode = 3 [default = SLOW];
      repeated Mode modes = 4;
    }""")
GRID = np.arange(24).reshape(2, 3, 4) * 80


def again(fields, name="Tile", **options):
    return SCHEMA.decode(name, SCHEMA.encode(name, fields), **options)


@pytest.mark.parametrize(
    "given",
    [
        GRID,
        GRID.astype(">u2"),
        np.asfortranarray(GRID),
        GRID.astype(np.float32)[:, ::-1][:, ::-1],
        GRID.tolist(),
        memoryview(GRID),
        nc.pack(GRID, "ap_uint<11>"),
        nc.pack(GRID, "ap_uint<11>", encoding="varint"),
    ],
    ids=lambda given: type(given).__name__,
)
def test_arrays_go_in_as_they_come_at_any_depth(given):
    tile = again({"elevation": given, "parts": [{}, {"elevation": given}]})
    for elevation in tile["elevation"], tile["parts"][1]["elevation"]:
        assert elevation.dtype == np.uint16
        np.testing.assert_array_equal(elevation, GRID)


def test_absent_fields_have_their_defaults_unless_presence_is_known():
    fields = plain(SCHEMA.decode("Plain", b""))
    assert (fields["i32"], fields["text"], fields["colour"]) == (0, "", "NONE")
    assert (fields["i32s"], fields["children"], fields["counts"]) == ([], [], {})
    assert not {"maybe", "child", "word", "number"} & fields.keys()
    assert SCHEMA.encode("Plain", fields | {"maybe": None, "child": None}) == b""

    data = OLD.encode("Old", {"id": 0})
    assert plain(OLD.decode("Old", data)) == {"id": 0, "modes": []}
    filled = OLD.decode("Old", data, defaults=True)
    assert (filled["unit"], filled["mode"]) == ("m", "SLOW")


def test_decoded_messages_share_no_list_or_dict():
    first = SCHEMA.decode("Plain", b"")
    before = plain(first)
    first["texts"].append("a")
    first["children"].append({})
    first["counts"]["a"] = first["i32"] = 1
    assert plain(SCHEMA.decode("Plain", b"")) == before


def test_unknown_fields_and_bytes_that_are_no_text_survive_a_round_trip():
    data = b"\x08\x01\x12\x01\xff\x98\x06\x07"
    fields = OLD.decode("Old", data)
    assert (fields["unit"], fields["(unknown)"]) == (b"\xff", b"\x98\x06\x07")
    assert OLD.encode("Old", fields) == data


def test_a_million_floats_decode_into_given_arrays():
    samples = np.random.default_rng(0).normal(size=2_000_000).astype(np.float32)[::2]
    data = SCHEMA.encode("Tile", {"samples": samples, "slope": [0.5], "parts": [{"steps": [7]}]})
    out = {
        "samples": np.empty_like(samples),
        "slope": np.empty(1, ">f8"),
        "parts[0].steps": np.zeros(2, np.int8)[1:],
    }
    tile = SCHEMA.decode("Tile", memoryview(data), out=out)
    assert tile["samples"] is out["samples"]
    assert tile["parts"][0]["steps"] is out["parts[0].steps"]
    np.testing.assert_array_equal(out["samples"], samples)
    assert (out["slope"][0], out["parts[0].steps"][0]) == (0.5, 7)


def test_out_may_have_another_type():
    data = SCHEMA.encode("Plain", {"i32s": [0, 1], "s64s": [-300]})
    out = {"i32s": np.empty(2, bool), "s64s": np.empty(1, np.int8)}
    SCHEMA.decode("Plain", data, out=out, overflow="saturate")
    assert plain(out) == {"i32s": [False, True], "s64s": [-128]}


@pytest.mark.parametrize(
    ("out", "message"),
    [
        ({"elevation": np.empty(3)}, "field elevation: out has the shape"),
        ({"elevation": np.empty(GRID.shape, np.int8)}, "field elevation, index 2"),
        ({"elevations": np.empty(3)}, 'no field "elevations"'),
        ({"name": np.empty(3)}, "field name: it is no array"),
        ({"parts[3].steps": np.empty(3)}, "field parts[3].steps: out has an array"),
    ],
)
def test_a_wrong_out_is_named(out, message):
    with pytest.raises(nc.Error, match=re.escape(message)):
        again({"elevation": GRID}, out=out)


def test_encoding_into_a_buffer_touches_only_its_size():
    fields = {"name": "ridge", "elevation": GRID, "steps": GRID, "samples": GRID}
    size = SCHEMA.encoded_size("Tile", fields)
    buffer = bytearray(b"\xaa" * (size + 3))
    assert SCHEMA.encode_into("Tile", fields, buffer) == size
    assert buffer == SCHEMA.encode("Tile", fields) + b"\xaa" * 3

    short = np.zeros(size - 1, np.uint8)
    with pytest.raises(nc.Error, match=f"{size} bytes are needed"):
        SCHEMA.encode_into("Tile", fields, short)
    assert not short.any()
    with pytest.raises(nc.Error, match="read-only"):
        SCHEMA.encode_into("Tile", fields, bytes(size))


def test_a_buffer_may_not_be_both_read_and_written():
    memory = np.zeros(64, np.float32)
    with pytest.raises(nc.Error, match="field samples"):
        SCHEMA.encode_into("Tile", {"samples": memory[:4]}, memory)
    size = SCHEMA.encode_into("Tile", {"samples": [1, 2]}, memory)
    with pytest.raises(nc.Error, match="field samples"):
        SCHEMA.decode("Tile", memory.view(np.uint8)[:size], out={"samples": memory[:2]})


def test_packed_arrays_do_not_follow_a_buffer_that_changes():
    data = bytearray(SCHEMA.encode("Tile", {"elevation": GRID}))
    elevation = SCHEMA.decode("Tile", data, packed=True)["elevation"]
    data[:] = bytes(len(data))
    assert bytes(elevation) == bytes(nc.pack(GRID, "ap_uint<11>"))


def test_scaled_arrays_and_options_match_pack():
    weights = np.random.default_rng(1).normal(0, 0.02, (5, 64)).astype(np.float32)
    expected = nc.pack(weights, "ap_int<4>", scale="row").unpack()
    np.testing.assert_array_equal(again({"weights": weights})["weights"], expected)
    data = SCHEMA.encode("Tile", {"zoom": 99, "elevation": [-5, 5000]}, overflow="saturate")
    tile = SCHEMA.decode("Tile", data)
    assert (tile["zoom"], tile["elevation"].tolist()) == (15, [0, 2047])
    for fields in {"gain": 0.1}, {"slope": [0.1]}:
        with pytest.raises(nc.Error, match=f"field {next(iter(fields))}"):
            SCHEMA.encode("Tile", fields, max_error=1e-4)


def test_an_array_that_becomes_all_zeros_warns():
    with pytest.warns(nc.FlushedToZeroWarning, match="slope: every value became zero"):
        SCHEMA.encode("Tile", {"slope": np.full(5000, 1e-4)})


def looped():
    fields = {}
    fields["child"] = fields
    return fields


@pytest.mark.parametrize(
    ("name", "fields", "message"),
    [
        ("Tile", {"zoom": 16}, "field zoom: 16 is outside the range of ap_uint<4>"),
        ("Tile", {"elevation": np.array([1, 2048])}, "field elevation, index 1: 2048"),
        ("Tile", {"parts": [{}, {"steps": [0, 0.5]}]}, "field parts[1].steps, index 1"),
        ("Tile", {"parts": [{"zom": 1}]}, 'field parts[0]: kinds.Tile has no field "zom"'),
        ("Tile", {"elevation": ["a"]}, "field elevation: the array's dtype is"),
        ("Tile", {"elevation": [[1], [2, 3]]}, "field elevation: "),
        ("Tile", {"elevation": nc.pack([1], "ap_int<5>")}, "the schema says ap_uint<11>"),
        ("Tile", {"parts": {"name": ""}}, "field parts: a list is needed, not dict"),
        ("Tile", [], "a dict is needed, not list"),
        ("Plain", {"i32": "1"}, "field i32: one number is needed, not str"),
        ("Plain", {"i32": 1.5}, "field i32: 1.5"),
        ("Plain", {"wide": np.complex64(1j)}, "field wide: a real number is needed"),
        ("Plain", {"u64": 2**64}, "field u64: the value has over 64 bits"),
        ("Plain", {"i32s": [1, 2**31]}, "field i32s, index 1"),
        ("Plain", {"i32s": np.array([1, 2**31])}, "field i32s, index 1"),
        ("Plain", {"i32s": 5}, "field i32s: an array is needed, not int"),
        ("Plain", {"single": 1e300}, "field single"),
        ("Plain", {"text": 5}, "field text: a str is needed, not int"),
        ("Plain", {"text": "\ud800"}, "field text: "),
        ("Plain", {"text": b"\xff"}, "field text"),
        ("Plain", {"blob": "a"}, "field blob: bytes is needed, not str"),
        ("Plain", {"texts": "abc"}, "field texts: a list is needed, not str"),
        ("Plain", {"texts": ["a", 1]}, "field texts, index 1"),
        ("Plain", {"colour": "BLUE"}, "'BLUE' is not a value of kinds.Colour; it has NONE, RED"),
        ("Plain", {"counts": {"a": "b"}}, "field counts['a'].value: one number is needed"),
        ("Plain", {"by_number": {2: {"u32": -1}}}, "field by_number[2].value.u32: -1"),
        ("Plain", {"word": "", "number": 0}, "the oneof choice can hold only one"),
        ("Plain", {"(unknown)": b"\x0a\x05"}, "field (unknown)"),
        ("Plain", looped(), "nested more than 100 deep"),
        ("Plane", {}, 'no message "Plane"'),
    ],
)
def test_bad_fields_are_named(name, fields, message):
    with pytest.raises(nc.Error, match=re.escape(message)):
        SCHEMA.encode(name, fields)


@pytest.mark.parametrize(
    ("fields", "field"),
    [({}, "id"), ({"id": 1, "mode": 3}, "mode"), ({"id": 1, "modes": [0]}, "modes")],
)
def test_proto2_checks_required_fields_and_closed_enums(fields, field):
    with pytest.raises(nc.Error) as raised:
        OLD.encode("Old", fields)
    assert raised.value.field == field


def test_damaged_messages_raise_only_our_error():
    fields = {"name": "a", "elevation": GRID, "steps": GRID, "samples": [1], "hits": [{}]}
    data = SCHEMA.encode("Tile", fields | {"parts": [fields]})
    with pytest.raises(nc.Error, match="field elevation, byte"):
        SCHEMA.decode("Tile", data[:20])
    random = np.random.default_rng(2)
    refused = 0
    for _ in range(2000):
        damaged = bytearray(data)
        damaged[random.integers(len(data))] = random.integers(256)
        try:
            SCHEMA.decode("Tile", damaged)
        except nc.Error:
            refused += 1
    assert 0 < refused < 2000


def test_a_field_cannot_be_given_under_both_of_its_names():
    schema = nc.parse_schema('syntax = "proto3"; message M { int32 a_b = 1 [json_name = "a.b"]; }')
    assert schema.encode("M", {"a.b": 1}) == schema.encode("M", {"a_b": 1})
    with pytest.raises(nc.Error, match="field a_b: it is given twice"):
        schema.encode("M", {"a.b": 1, "a_b": 2})


def test_any_mapping_and_iterable_will_do():
    fields = types.MappingProxyType({"texts": (c for c in "ab"), "i32s": range(3)})
    decoded = plain(again(fields, "Plain"))
    assert (decoded["texts"], decoded["i32s"]) == (["a", "b"], [0, 1, 2])


def test_threads_share_a_schema():
    results = {}

    def work(step):
        values = np.arange(100_000) * step
        results[step] = all((again({"steps": values})["steps"] == values).all() for _ in range(5))

    threads = [threading.Thread(target=work, args=(step,)) for step in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert results == dict.fromkeys(range(4), True)


def test_schemas_import_pickle_and_report_faults(tmp_path):
    (tmp_path / "lib").mkdir()
    (tmp_path / "lib/part.proto").write_text('syntax = "proto3"; message Part { int8 v = 1; }')
    whole = tmp_path / "whole.proto"
    whole.write_text('syntax = "proto3";\nimport "part.proto";\nmessage Whole { Part part = 1; }')
    with pytest.raises(nc.Error, match="whole.proto:2:"):
        nc.load_schema(whole)
    schema = pickle.loads(pickle.dumps(nc.load_schema(whole, include=[tmp_path / "lib"])))
    assert (schema.messages, schema.fields("Whole")) == (["Whole"], {"part": "Part"})
    assert schema.encode("Whole", {"part": {"v": -1}}) == b"\x0a\x02\x08\x01"


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_scaled_field_keeps_the_precision_that_it_was_sent_with(dtype):
    schema = nc.parse_schema("""syntax = "proto3";
        message M { repeated uint16 v = 1 [scale = ARRAY, offset = true]; M inner = 2; }""")
    pressures = (101325 + np.random.default_rng(0).uniform(-50, 50, 500)).astype(dtype)
    fields = {"v": pressures, "inner": {"v": pressures}}
    decoded = schema.decode("M", schema.encode("M", fields))
    with nc.Device() as device:
        echo = nc.Accelerator(schema, "M", "M", cpu=lambda chunk: {"v": chunk["v"]})
        returned = device.run(echo, fields)["v"]
    for found in (decoded["v"], decoded["inner"]["v"], returned):
        assert found.dtype == dtype
        assert np.abs(found - pressures).max() <= 100 / 65535 + np.spacing(pressures[0])
