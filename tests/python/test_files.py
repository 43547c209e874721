import ml_dtypes
import numpy as np
import pytest

import narrowcast as nc


def test_names_order_and_dtypes_survive(tmp_path):
    arrays = {
        "z/ü.weight": nc.pack([1 + 2j], "float16"),
        "a": nc.pack([True, False], "ap_uint<1>"),
        "": nc.pack(np.zeros((0, 3)), "mxfp4"),
    }
    nc.save(tmp_path / "a.ncast", arrays)
    loaded = nc.load(str(tmp_path / "a.ncast"))
    assert list(loaded.items()) == list(arrays.items())
    assert [p.unpack().dtype for p in loaded.values()] == ["complex64", "bool", "float32"]


def test_ncast_and_python_read_each_others_files(tmp_path, ncast):
    values = np.arange(-6, 6, dtype=np.int32).reshape(3, 4)
    np.savez(tmp_path / "in.npz", v=values)
    ncast("pack", tmp_path / "in.npz", "--type", "ap_int<4>", "-o", tmp_path / "a.ncast")
    loaded = nc.load(tmp_path / "a.ncast")
    assert loaded["v"].unpack().dtype == np.int32
    nc.save(tmp_path / "a.ncast", loaded)  # over the file that is mapped
    assert np.array_equal(loaded["v"], values)
    ncast("unpack", tmp_path / "a.ncast", "-o", tmp_path / "out.npy")
    assert np.array_equal(np.load(tmp_path / "out.npy"), values)


def test_arrays_packed_with_a_suggested_schema_load_by_their_own_names(tmp_path, ncast):
    arrays = {"layer.0.weight": np.arange(12, dtype=np.float32).reshape(3, 4), "ids": np.arange(5)}
    arrays["none"] = np.zeros((0, 2), np.int16)
    source, schema, path = (tmp_path / name for name in ["in.npz", "a.proto", "a.ncast"])
    np.savez(source, **arrays)
    ncast("suggest", source, "-o", schema)
    ncast("pack", source, "--schema", schema, "-o", path)
    loaded = nc.load(path)
    assert list(loaded) == list(arrays)
    for name, values in arrays.items():
        np.testing.assert_array_equal(loaded[name].unpack(), values)
        assert loaded[name].unpack().dtype == values.dtype


def test_load_drops_nothing_of_a_record_that_has_more_than_arrays(tmp_path, ncast):
    source, schema, path = (tmp_path / name for name in ["in.json", "a.proto", "a.ncast"])
    schema.write_text('syntax = "proto3"; message A { repeated ap_int<4> v = 1; string s = 2; }')
    source.write_text('{"v": [1, 2], "s": "text"}')
    ncast("pack", source, "--schema", schema, "-o", path)
    with pytest.raises(nc.Error, match="a.ncast.*RecordFile"):
        nc.load(path)


def test_a_file_remembers_one_of_ml_dtypes_types(tmp_path, ncast):
    values = np.array([0.5, -3, 448], ml_dtypes.float8_e4m3fn)
    values.tofile(tmp_path / "in.raw")
    options = ["--dtype", values.dtype, "--type", "float16", "-o", tmp_path / "a.ncast"]
    ncast("pack", tmp_path / "in.raw", *options)
    (packed,) = nc.load(tmp_path / "a.ncast").values()
    assert packed.unpack().tobytes() == values.tobytes() and packed[1] == -3


def test_only_what_is_used_is_read_and_all_of_that_is_verified(tmp_path):
    path = tmp_path / "a.ncast"
    nc.save(path, {"a": nc.pack(np.ones((5, 1 << 20), np.uint8), "uint8")})
    with open(path, "r+b") as file:
        file.seek(5 << 19)
        file.write(b"\7")
    packed = nc.load(path)["a"]
    assert packed[0].unpack().all() and packed[[4, 0]].unpack().all()
    uses = [bytes, np.asarray, nc.PackedArray.codes, nc.PackedArray.__reduce__, list]
    for use in [*uses, lambda p: p[2], lambda p: p[[0, 2]], lambda p: p.payload]:
        with pytest.raises(nc.Error, match="damaged") as caught:
            use(packed)
        assert caught.value.field == "a"


def test_bad_files_and_arguments(tmp_path):
    with pytest.raises(FileNotFoundError):
        nc.load(tmp_path / "none.ncast")
    with pytest.raises(FileNotFoundError):
        nc.save(tmp_path / "none" / "a.ncast", {})
    with pytest.raises(TypeError, match="'b' is not a PackedArray"):
        nc.save(tmp_path / "a.ncast", {"a": nc.pack([1], "int8"), "b": np.ones(1)})
    assert not list(tmp_path.iterdir())
    (tmp_path / "text").write_text("this is no file of ours, whatever its name")
    with pytest.raises(nc.Error, match="text: "):
        nc.load(tmp_path / "text")
