"""Files that version 1 wrote. Every later version must read them, so they are never written anew."""

import shutil

import numpy as np
from program import SOURCES, ProgramTest

ROWS = [[7, -3, 0], [0.875, 0.25, -0.5]]  # exact in 4 bits with a scale per row

# Each array is named for its type.
ARRAYS = {
    "ap_int<5>": np.array([1, -2, 3, -16, 15], "i2"),
    "ap_uint<64>": np.array([[2**64 - 1], [2**53 + 1]], "u8"),
    "ap_uint<1>": np.array([True, False, True]),
    "ap_fixed<12,4>": np.array(-0.25),
    "floatx<8,7>": np.array([1.5 - 2j], "c8"),
    "float8_e5m2": np.array([57344, -np.inf, np.nan, 2**-16], "f4"),
    "posit<8,1>": np.array([4096, -1.0625, 0], "f4"),
    "mxfp4": np.array([6, -0.5] * 16 + [96, 8], "f4"),
    "ap_int<4> scaled per row": np.array(ROWS, "f4"),
    "ap_uint<2> with blocks and offsets": np.array([100, 101, 103, -8, -2, -4], "f8"),
    "ap_int<20> as varints": np.array([0, -1, 300, -(2**19)], "i4"),
    "int8, empty": np.zeros((0, 3), "i1"),
}

ENTRY = {
    "name": "Zürich",
    "level": -0.25,
    "grid": [[0, 1, 2], [483, 1076, 2047]],
    "deltas": [0, -1, 300, -(2**19)],
    "weights": ROWS,
    "gains": {"left": 1.5},
    "probe": {"samples": [1, -2, 3, -16, 15]},
}


class Version1Test(ProgramTest):
    def setUp(self):
        super().setUp()
        shutil.copytree(SOURCES / "version1", ".", dirs_exist_ok=True)

    def test_named_arrays(self):
        self.run_ncast("unpack arrays.ncast -o y.npz")
        with np.load("y.npz") as found:
            self.assertEqual(list(found), list(ARRAYS))
            for name, array in ARRAYS.items():
                with self.subTest(name):
                    self.assert_same(found[name], array)

    def test_records_with_their_schema(self):
        self.assertEqual(self.unpack_json("records.ncast"), [ENTRY, {}, {"level": 7.5}])

    def test_a_record_whose_arrays_lie_outside_it(self):
        expected = {name: ENTRY[name] for name in ["name", "grid", "deltas", "weights", "probe"]}
        self.assertEqual(self.unpack_json("outside.ncast"), expected)

    def test_bare_messages(self):
        self.assertEqual(self.unpack_json("entry.pb --schema log.proto"), ENTRY)
        self.assertEqual(self.unpack_json("array.pb"), {"field_1": ARRAYS["mxfp4"].tolist()})
