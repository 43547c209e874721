import json
import os
import warnings
import zipfile
from pathlib import Path

import ncast_format
import numpy as np
from program import ProgramTest

NUMBERS = ["i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f2", "f4", "f8"]


class NpyTest(ProgramTest):
    def test_every_dtype_in_either_byte_order_and_axis_order(self):
        values = self.random.integers(0, 100, (5, 3, 7))
        for code in [*NUMBERS, "?", "c8", "c16"]:
            array = values + 1j * values[::-1] if code[0] == "c" else values
            for dtype, order in [("<" + code, "C"), (">" + code, "C"), (">" + code, "F")]:
                with self.subTest(dtype=dtype, order=order):
                    stored = array.astype(dtype, order=order)
                    self.assert_same(self.round_trip(stored, "--type ap_uint<7>"), stored)

    def test_shapes(self):
        for shape in [(), (0,), (1,), (3, 0), (0, 3, 2), (1, 9, 1), (2, 1) * 8, (1,) * 32]:
            array = self.random.integers(-16, 16, shape, dtype="i1")
            for options in ["", "--encoding varint"]:
                for through in ["x.ncast", "x.pb"]:
                    with self.subTest(shape=shape, options=options, through=through):
                        found = self.round_trip(array, f"--type ap_int<5> {options}", through)
                        self.assert_same(found, array)

    def test_header_versions(self):
        array = np.arange(6, dtype="i2").reshape(2, 3)
        for version in [(1, 0), (2, 0), (3, 0)]:
            with open("x.npy", "wb") as file:
                np.lib.format.write_array(file, array, version)
            self.run_ncast("pack x.npy --type ap_uint<3> -o x.ncast")
            self.run_ncast("unpack x.ncast -o y.npy")
            self.assert_same(np.load("y.npy"), array)

    def test_long_arrays_in_another_order_pack_as_they_do_in_the_usual_one(self):
        def packed(array, options):
            np.save("x.npy", array)
            return self.run_ncast(f"pack x.npy {options} -o -").stdout

        unscaled = ["--type ap_uint<11>", "--type ap_uint<11> --encoding varint --threads 1"]
        for shape, code, choices in [
            ((131, 67, 257), "i8", ["--type ap_uint<5> --scale row"]),  # through a scratch file
            ((7, 300_001), "i4", unscaled[:1]),  # likewise, for its long rows
            ((1, 131, 13, 157), "i4", [*unscaled, "--type float16 --to pb"]),
            ((3, 100_001), "u2", unscaled),
            ((1001, 99), "c16", unscaled[:1]),
        ]:
            values = self.random.integers(0, 2048, shape).astype(code)
            for options in choices:
                expected = packed(values, options)
                for dtype, order in [(">", "C"), ("<", "F"), (">", "F")]:
                    with self.subTest(shape=shape, options=options, dtype=dtype, order=order):
                        found = packed(values.astype(dtype + code, order=order), options)
                        self.assertTrue(found == expected)

    def test_a_fault_in_another_order_has_its_row_major_index(self):
        values = np.zeros((700, 500), "i4")
        values[600, 7] = 300
        for stored in [values.astype(">i4"), np.asfortranarray(values)]:
            np.save("x.npy", stored)
            for options in ["", "--encoding varint", "--overflow saturate --max-error 1"]:
                self.refuse(f"pack x.npy --type int8 {options} -o x.ncast", "index 300007: 300")

    def test_names_of_fields_in_either_of_numpys_encodings(self):
        for name in ["höhe", "高さ"]:
            with warnings.catch_warnings(action="ignore"):  # of version 3
                np.save("x.npy", np.zeros(2, [(name, "i1")]))
            fields = self.report("pack x.npy --type int8 -o x.ncast")["fields"]
            self.assertEqual(fields[0]["name"], f"x.{name}")

    def test_any_nonzero_byte_is_true(self):
        odd = np.array([0, 1, 2, 255], "u1").view("?")
        self.assert_same(self.round_trip(odd, "--type ap_uint<1>"), [False, True, True, True])

    def test_raw_in_and_out(self):
        array = self.random.integers(0, 2048, (6, 5), dtype="u2")
        array.tofile("x.dat")
        self.run_ncast("pack x.dat --dtype uint16 --shape=-1,5 --type ap_uint<11> -o x.ncast")
        self.run_ncast("unpack x.ncast -o y.npy")
        self.assert_same(np.load("y.npy"), array)
        self.run_ncast("unpack x.ncast --dtype float32 -o y.raw")
        self.assertEqual(Path("y.raw").read_bytes(), array.astype("f4").tobytes())


class NpzTest(ProgramTest):
    def assert_round_trip(self, arrays):
        self.run_ncast("pack x.npz --type float32 -o x.ncast")
        self.run_ncast("unpack x.ncast -o y.npz")
        with np.load("y.npz") as found:
            self.assertEqual(list(found), list(arrays))
            for name, array in arrays.items():
                self.assert_same(found[name], array)

    def test_names_shapes_and_dtypes_come_back(self):
        arrays = {
            "encoder.layer.0.weight": self.random.random((4, 300), "f4"),
            "höhe / 高さ": np.arange(5, dtype="i2"),
            'a"b.npy': np.array(True),
            "empty": np.zeros((0, 2)),
        }
        for save in [np.savez, np.savez_compressed]:
            save("x.npz", **arrays)
            self.assert_round_trip(arrays)
        self.assertEqual(
            [f["name"] for f in self.report("inspect x.ncast")["fields"]], list(arrays)
        )

    def test_stored_and_unordered_arrays_need_no_scratch_file(self):
        values = self.random.integers(0, 2048, (2100, 1000))
        np.savez("x.npz", a=values, bc=np.asfortranarray(values.astype(">i8")))
        no_scratch = {**os.environ, "TMPDIR": "/no/such/folder"}
        self.run_ncast("pack x.npz --type ap_uint<11> -o x.ncast", env=no_scratch)
        for name in ["a", "bc"]:
            found = self.run_ncast(f"unpack x.ncast --field {name} --to raw -o -").stdout
            self.assertTrue(found == values.tobytes())

    def test_no_arrays(self):
        np.savez("x.npz")
        self.assert_round_trip({})

    def test_field_chooses_arrays(self):
        np.savez("x.npz", a=[1, 2], b=[0.5], c=[3])
        self.refuse("pack x.npz --type int8 -o x.ncast", "field b, index 0", "0.5")
        self.refuse("pack x.npz --type int8 --field d -o x.ncast", "a, b, c")
        self.run_ncast("pack x.npz --type int8 --field a --field c -o x.ncast")
        self.refuse("unpack x.ncast -o y.npy", "a, c")
        self.refuse("unpack x.ncast --field b -o y.npy", '"b"')
        self.run_ncast("unpack x.ncast --field c -o y.npy")
        self.assert_same(np.load("y.npy"), [3])

    def test_output_is_a_sound_archive_that_repeats(self):
        np.savez("x.npz", a=np.arange(100_000), b=[1])
        self.run_ncast("pack x.npz --type ap_uint<17> -o x.ncast")
        self.run_ncast("unpack x.ncast -o y.npz")
        with zipfile.ZipFile("y.npz") as archive:
            self.assertIsNone(archive.testzip())
        self.assertEqual(self.run_ncast("unpack x.ncast -o -").stdout, Path("y.npz").read_bytes())


class ConversionTest(ProgramTest):
    def test_the_file_is_as_specified(self):
        values = self.random.integers(0, 2048, 900_001, dtype="i2")
        np.save("x.npy", values)
        self.run_ncast("pack x.npy --type ap_uint<11> -o x.ncast")
        bits = (values[:, None] >> np.arange(11) & 1).astype("u1")
        expected = ncast_format.Writer().array(
            b"x",
            ncast_format.integer_format(11, signed=False),
            values.shape,
            np.packbits(bits, bitorder="little").tobytes(),
            spelling=b"ap_uint<11>",
            dtype=b"int16",
        )
        self.assertTrue(Path("x.ncast").read_bytes() == expected.finish())

    def test_ranges_and_threads_do_not_change_the_values(self):
        """A .pb file is packed whole, and a .ncast file in ranges that cut through blocks."""
        values = self.random.normal(5, 1, (3, 100_003)).astype("f4")
        for options in [
            "--type ap_int<5> --scale array",
            "--type ap_uint<3> --scale row --offset",
            "--type ap_int<11> --block 7 --offset --encoding varint",
            "--type mxfp6_e2m3",
        ]:
            with self.subTest(options):
                whole = self.round_trip(values, f"{options} --threads 1", "x.pb")
                self.assert_same(self.round_trip(values, f"{options} --threads 3"), whole)
                self.assertLess(np.abs(whole - values).max(), 0.75)

    def test_the_report_matches_numpy(self):
        values = self.random.normal(0, 1e-5, 400_000)
        found = self.round_trip(values, "--type float16")
        self.assert_same(found, values.astype("f2").astype("f8"))
        (cost,) = self.report("pack x.npy --type float16 -o x.ncast")["fields"]
        errors = found - values
        self.assertEqual(cost["max_error"], np.abs(errors).max())
        self.assertAlmostEqual(cost["snr_db"], 10 * np.log10(values @ values / (errors @ errors)))
        self.assertEqual(cost["flushed_share"], np.mean(found == 0))

    def test_the_source_dtype_returns_only_where_nothing_is_lost(self):
        for values, options, expected in [
            (np.array([1, 300], "i2"), "--type float16", np.array([1, 300], "i2")),
            (np.array([257], "i2"), "--type bfloat16", np.array([256], "i2")),
            (np.array([32767], "i2"), "--type bfloat16", np.array([32768], "f4")),
            (np.array([65504], "f2"), "--type bfloat16", np.array([65536], "f4")),
            (np.array([2**-30], "f4"), "--type ap_fixed<32,4>", np.array([0], "f4")),
            (np.array([7, 2], "u1"), "--type ap_uint<1> --scale array", np.array([7, 0], "u1")),
            (np.array([3, 1], "u1"), "--type float4_e2m1fn --scale row", np.array([3, 1], "u1")),
            (np.array([9, 1], "u1"), "--type float4_e2m1fn --scale row", np.array([9, 0.75], "f4")),
        ]:
            with self.subTest(values=values, options=options):
                self.assert_same(self.round_trip(values, options), expected)

    def test_an_array_that_becomes_zero_is_warned_of_with_a_type_that_fits(self):
        values = self.random.normal(0, 1e-4, 1000).astype("f4")
        np.save("x.npy", values)
        warning = self.run_ncast("pack x.npy --type float4_e2m1fn -o x.ncast").stderr
        self.assertIn("every value became zero", warning)
        suggested = warning.split("; ")[1].split()[0]
        self.assertEqual(self.run_ncast(f"pack x.npy --type {suggested} -o x.ncast").stderr, "")
        np.save("x.npy", np.zeros(9))
        self.assertEqual(self.run_ncast("pack x.npy --type int8 -o x.ncast").stderr, "")

    def test_overflow_and_max_error(self):
        values = np.zeros(300_000, "f4")
        values[[200_001, 290_000]] = 9.3
        np.save("x.npy", values)
        place = "x.npy: field x, index 200001"
        self.refuse("pack x.npy --type ap_fixed<6,4> -o x.ncast", place, "-8 to 7.75")
        self.refuse("pack x.npy --type ap_fixed<7,5> --max-error 0.01 -o x.ncast", place)
        self.assertEqual(self.round_trip(values, "--type ap_int<4> --overflow saturate").max(), 7)
        self.round_trip(values * 100, "--type float16")
        self.refuse("unpack x.ncast --dtype int8 -o z.npy", "field x, index 200001", "930")

    def test_json_arrays_need_no_schema(self):
        arrays = {"grid": [[1, -2], [3, 2**62 + 1]], "one": 5, "none": []}
        Path("x.json").write_text(json.dumps(arrays))
        self.run_ncast("pack x.json --type ap_int<64> --encoding varint -o x.ncast")
        self.assertEqual(json.loads(self.run_ncast("unpack x.ncast -o - --to json").stdout), arrays)

    def test_inspect_counts_bits_and_shares(self):
        np.savez("x.npz", a=np.zeros((10, 800)), b=np.ones(8000))
        self.run_ncast("pack x.npz --type ap_int<4> --block 32 -o x.ncast")
        report = self.report("inspect x.ncast")
        a = report["fields"][0]
        self.assertEqual((a["count"], a["shape"], a["bits_per_value"]), (8000, [10, 800], 6))
        self.assertEqual(a["share"], 6000 / Path("x.ncast").stat().st_size)
