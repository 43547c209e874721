""".safetensors files, and .npy files of ml_dtypes' types."""

import json
import struct
import unittest
from pathlib import Path

import numpy as np
from program import SOURCES, ProgramTest

try:
    import ml_dtypes
except ImportError:
    ml_dtypes = None
try:
    import safetensors
    import safetensors.numpy
except ImportError:
    safetensors = None

ORDINARY = {"BOOL": "?", "F16": "f2", "F32": "f4", "F64": "f8", "C64": "c8"} | {
    f"{kind.upper()}{8 * size}": f"{kind}{size}" for kind in "iu" for size in (1, 2, 4, 8)
}
# A code and its value, from each type's definition.
NARROW = {
    "F8_E4M3": (b"\x7e\xb8", [448, -1]),
    "F8_E5M2": (b"\x7b\x01", [57344, 2**-16]),
    "F8_E4M3FNUZ": (b"\x7f\x40", [240, 1]),
    "F8_E5M2FNUZ": (b"\x01\xc0", [2**-17, -1]),
    "F8_E8M0": (b"\x00\xfe", [2**-127, 2.0**127]),
    "F4": (b"\xf1", [0.5, -6]),
    "BF16": (b"\x80\x3f\x01\xc0", [1, -2.015625]),
}


def write_file(header, data):
    text = header.encode() if isinstance(header, str) else json.dumps(header).encode()
    Path("x.safetensors").write_bytes(struct.pack("<Q", len(text)) + text + data)


def tensor(dtype, shape, begin, end):
    return {"dtype": dtype, "shape": shape, "data_offsets": [begin, end]}


def save(tensors, **more):
    """Each tensor is (dtype, shape, bytes)."""
    header, data = dict(more), b""
    for name, (dtype, shape, values) in tensors.items():
        header[name] = tensor(dtype, shape, len(data), len(data) + len(values))
        data += values
    write_file(header, data)


def read_header(path):
    file = Path(path).read_bytes()
    end = 8 + struct.unpack_from("<Q", file)[0]
    return json.loads(file[8:end]), end


def load(path):
    header, start = read_header(path)
    header.pop("__metadata__", None)
    data = Path(path).read_bytes()[start:]
    return {
        name: (entry["dtype"], entry["shape"], data[slice(*entry["data_offsets"])])
        for name, entry in header.items()
    }


class SafetensorsTest(ProgramTest):
    def mixed_tensors(self):
        tensors = {
            f'layer.{code}."é"': (code, [3, 1], np.array([1, 0, 1], dtype).tobytes())
            for code, dtype in ORDINARY.items()
        }
        tensors |= {code: (code, [2], data) for code, (data, _) in NARROW.items()}
        return tensors | {"one": ("F32", [], b"\0\0\x80\x3f"), "none": ("I16", [0, 4], b"")}

    def through_ncast(self, options="--type float64"):
        self.run_ncast(f"pack x.safetensors {options} -o x.ncast")
        self.run_ncast("unpack x.ncast -o y.safetensors")
        return load("y.safetensors")

    def test_every_dtype_comes_back_as_it_was_and_aligned(self):
        tensors = self.mixed_tensors()
        save(tensors)
        self.assertEqual(self.through_ncast(), tensors)
        header, start = read_header("y.safetensors")
        for entry in header.values():
            size = np.dtype(ORDINARY.get(entry["dtype"], "u1")).itemsize
            self.assertEqual((start + entry["data_offsets"][0]) % size, 0)

    def test_metadata_is_kept(self):
        metadata = {"format": "pt", "é": '"\n'}
        save({"w": ("U8", [1], b"\1")}, __metadata__=metadata)
        self.through_ncast()
        self.assertEqual(read_header("y.safetensors")[0]["__metadata__"], metadata)

    def test_indices_among_weights_can_be_kept(self):
        ids = ("I64", [2], np.int64([17, 2**62 + 1]).tobytes())
        save({"ids": ids, "w": ("F32", [1], bytes(4))})
        warning = self.run_ncast("pack x.safetensors --type bfloat16 -o x.ncast").stderr
        self.assertIn("ids: its integers changed", warning)
        self.assertEqual(self.through_ncast("--type mxfp4 --keep-integers")["ids"], ids)

    def test_narrow_codes_have_their_values(self):
        save({code: (code, [2], data) for code, (data, _) in NARROW.items()})
        self.run_ncast("pack x.safetensors --type float32 -o x.ncast")
        self.run_ncast("unpack x.ncast -o y.npz")
        for code, (_, values) in NARROW.items():
            self.assert_same(np.load("y.npz")[code], np.float32(values))

    def test_nibbles_cross_chunks(self):
        tensors = {"w": ("F4", [3, 700002], self.random.bytes(1050003))}
        save(tensors)
        self.assertTrue(self.through_ncast("--type float4_e2m1fn") == tensors)

    def test_dtype_makes_fp8_weights(self):
        save({"w": ("F32", [2], np.float32([1.06, 500]).tobytes())})
        self.through_ncast()
        line = "unpack x.ncast --dtype float8_e4m3fn -o y.safetensors"
        self.refuse(line, "field w, index 1", "500")
        self.run_ncast(line + " --overflow saturate")
        self.assertEqual(load("y.safetensors"), {"w": ("F8_E4M3", [2], b"\x38\x7e")})

    def test_a_record_gives_its_numbers(self):
        Path("x.json").write_text('{"name": "a", "origin": {"marks": [-1, 2]}}')
        self.run_ncast(f"pack x.json --schema {SOURCES}/survey.proto -o x.ncast")
        self.assertIn("name", self.run_ncast("unpack x.ncast -o y.safetensors").stderr)
        self.assertEqual(load("y.safetensors")["origin.marks"], ("I8", [2], b"\xff\x02"))

    def test_bad_headers_are_refused(self):
        first = tensor("U8", [4], 0, 4)
        for header, phrase in [
            ({"a": first, "b": tensor("U8", [6], 2, 8)}, "overlaps"),
            ({"a": first, "b": tensor("U8", [2], 6, 8)}, "belong to none"),
            ({"a": first, "b": tensor("U8", [5], 4, 9)}, "cut off"),
            ({"a": first}, "more follows the last"),
            ({"a": tensor("U8", [8], 8, 0)}, "a start and then an end"),
            ({"a": tensor("U8", [8], -8, 0)}, "a whole number"),
            ({"a": tensor("U8", [8], 2**64, 2**64 + 8)}, "a whole number"),
            ({"a": tensor("F32", [8], 0, 8)}, "takes 32 bytes"),
            ({"a": tensor("U8", [2**61 + 1, 8], 0, 8)}, "field a"),
            ({"a": tensor("F4", [15], 0, 8)}, "whole bytes"),
            ({"a": tensor("F6_E2M3", [8], 0, 8)}, "F6_E2M3 is not read"),
            ({"a": {"dtype": "U8"}}, "needs a dtype, a shape"),
            ({"__metadata__": {"n": 1}}, "a string in __metadata__"),
            (f'{{"a": {json.dumps(first)}, "a": 1}}', "two tensors"),
            ('{"a": ', "not JSON"),
            ("{} {}", "more follows the JSON"),
        ]:
            with self.subTest(phrase):
                write_file(header, bytes(8))
                self.refuse("pack x.safetensors --type int8 -o x.ncast", "x.safetensors", phrase)
        for size, phrase in [(100_000_001, "100 MB"), (3, "cut off"), (2**63, "not a")]:
            Path("x.safetensors").write_bytes(struct.pack("<Q", size) + b"{}")
            self.refuse("pack x.safetensors --type int8 -o x.ncast", phrase)

    @unittest.skipUnless(safetensors, "needs safetensors")
    def test_the_library_agrees(self):
        arrays = {code: np.array([[1, 0, 1]], dtype) for code, dtype in ORDINARY.items()}
        safetensors.numpy.save_file(arrays, "x.safetensors")
        self.through_ncast()
        found = safetensors.numpy.load_file("y.safetensors")
        for code, array in arrays.items():
            self.assert_same(found[code], array)
        tensors = self.mixed_tensors()
        save(tensors)
        self.through_ncast()
        found = safetensors.deserialize(Path("y.safetensors").read_bytes())
        self.assertEqual({n: (t["dtype"], t["shape"], bytes(t["data"])) for n, t in found}, tensors)


class MlDtypesTest(ProgramTest):
    def test_the_type_must_be_named(self):
        np.save("x.npy", np.frombuffer(b"\x7e\xb8", "V1"))
        line = "pack x.npy --type float32 -o x.ncast"
        self.refuse(line, "--dtype float8_e4m3fn")
        self.refuse(line + " --dtype bfloat16", "1 byte")
        self.refuse(line + " --dtype int4", "index 0", "0x7e is no int4")
        self.run_ncast(line + " --dtype float8_e4m3fn")
        self.assertEqual(self.unpack_json("x.ncast"), {"x": [448, -1]})
        np.save("x.npy", np.uint8([1]))
        self.refuse(line + " --dtype float8_e4m3fn", "says its own type", status=2)

    @unittest.skipUnless(ml_dtypes, "needs ml_dtypes")
    def test_every_code_has_ml_dtypes_value(self):
        names = """bfloat16 float8_e4m3fn float8_e5m2 float8_e4m3fnuz float8_e5m2fnuz float8_e4m3
            float8_e3m4 float8_e8m0fnu float6_e2m3fn float6_e3m2fn float4_e2m1fn int4 uint4 int2 uint2"""
        for name in names.split():
            with self.subTest(name), np.errstate(invalid="ignore"):
                dtype = np.dtype(getattr(ml_dtypes, name))
                bits = (ml_dtypes.iinfo if "int" in name else ml_dtypes.finfo)(dtype).bits
                array = np.arange(2**bits, dtype=f"u{dtype.itemsize}").view(dtype).reshape(2, -1).T
                np.savez("x.npz", w=array, ids=np.arange(3))
                self.run_ncast(f"pack x.npz --dtype {name} --type float32 -o x.ncast")
                self.run_ncast("unpack x.ncast -o y.npz")
                np.testing.assert_array_equal(np.load("y.npz")["w"], array.astype("f4"))
