import json
import shutil
from pathlib import Path

import numpy as np
from program import SOURCES, ProgramTest

TILE = "--schema survey.proto --message Tile"


class SchemaTest(ProgramTest):
    def setUp(self):
        super().setUp()
        shutil.copy(SOURCES / "survey.proto", ".")

    def pack_lines(self, records):
        Path("x.jsonl").write_text("".join(json.dumps(record) + "\n" for record in records))
        self.run_ncast(f"pack x.jsonl {TILE} -o x.ncast")

    def test_json_name_carries_any_name(self):
        Path("x.proto").write_text("""syntax = "proto3";
            message M {
              repeated int8 a = 1;
              repeated int8 b = 2 [json_name = "a.0 é"];
              repeated int8 snake_case = 3;
            }""")
        arrays = {name: np.array([i], "i1") for i, name in enumerate(["a", "a.0 é", "snake_case"])}
        np.savez("x.npz", **arrays)
        self.run_ncast("pack x.npz --schema x.proto -o x.ncast")
        self.run_ncast("unpack x.ncast -o y.npz")
        self.assertEqual(dict(np.load("y.npz")), arrays)

    def test_arrays_go_to_fields_by_name_and_back(self):
        arrays = {
            "name": np.array("Zürich 🏔"),
            "zoom_level": np.array(9, "u1"),
            "elevation": self.random.integers(0, 2048, (30, 7), dtype="u2"),
            "weights": np.array([[127, -64], [0.5, 63.5]], "f4"),
            "ids": np.array([-(2**63), 2**53 + 1]),
            "is_land": np.array(True),
            "origin.north": np.array(47.37),
            "origin.marks": np.array([-4, 3], "i1"),
            "tag": np.array([0, 255, 0], "u1"),
        }
        np.savez("x.npz", **arrays)
        for packed, schema in [("x.ncast", ""), ("x.pb", TILE)]:
            self.run_ncast(f"pack x.npz {TILE} -o {packed}")
            self.assertEqual(self.run_ncast(f"unpack {packed} {schema} -o y.npz").stderr, "")
            with np.load("y.npz") as found:
                self.assertEqual(list(found), list(arrays))
                for name, array in arrays.items():
                    self.assert_same(found[name], array)
        self.run_ncast("unpack x.ncast -o y.pb")
        self.assertEqual(Path("y.pb").read_bytes(), Path("x.pb").read_bytes())

    def test_one_array_finds_its_field(self):
        np.save("x.npy", np.array([[1, 2]], "i4"))
        self.refuse(f"pack x.npy {TILE} -o x.ncast", "elevation, weights, ids", status=2)
        self.run_ncast(f"pack x.npy {TILE} --field elevation -o x.ncast")
        self.run_ncast("unpack x.ncast -o y.npy")
        self.assert_same(np.load("y.npy"), np.load("x.npy"))

    def test_arrays_that_fit_no_field_are_refused(self):
        for arrays, phrase in [
            ({"height": [1]}, 'no field "height"'),
            ({"zoom_level": [1, 2]}, "one value"),
            ({"zoom_level": 16}, "0 to 15"),
            ({"name": [1]}, "string"),
            ({"elevation": ["1"]}, "str"),
            ({"hits": [1]}, "survey.Tile.Hit"),
            ({"ship": 1, "plane": 2}, "oneof source"),
        ]:
            np.savez("x.npz", **arrays)
            self.refuse(f"pack x.npz {TILE} -o x.ncast", "x.npz: field", phrase)

    def test_json_goes_through_either_file(self):
        tile = {
            "name": "a",
            "zoomLevel": 3,
            "elevation": [[1, 2], [3, 2047]],
            "ids": ["-9007199254740993"],
            "hits": [{"energy": -0.25}, {}],
            "tag": "AP8=",
        }
        Path("x.json").write_text(json.dumps(tile, indent=1))
        self.run_ncast(f"pack x.json {TILE} -o x.pb")
        self.assertEqual(self.unpack_json(f"x.pb {TILE}"), tile)
        self.run_ncast(f"pack x.pb {TILE} -o x.ncast")
        self.assertEqual(self.unpack_json("x.ncast"), tile)
        self.assertIn("hits", self.run_ncast("unpack x.ncast -o y.npz").stderr)
        self.refuse("unpack x.pb -o y.npz", "--schema")

    def test_records_are_lines_a_list_or_columns(self):
        records = [{"name": "x" * i, "zoomLevel": i, "elevation": [[i, i]] * i} for i in (1, 2, 3)]
        self.pack_lines(records)
        self.assertEqual(self.unpack_json("x.ncast"), records)
        self.assertEqual(self.unpack_json("x.ncast --record 1"), records[1])
        self.run_ncast("unpack x.ncast -o y.jsonl")
        self.assertEqual(Path("y.jsonl").read_text(), Path("x.jsonl").read_text())
        self.run_ncast("unpack x.ncast -o y.npz")
        with np.load("y.npz") as found:
            self.assert_same(found["name"], ["x", "xx", "xxx"])
            self.assert_same(found["zoom_level"], np.array([1, 2, 3], "u1"))
            self.assertEqual(found["elevation"].tolist(), [[i, i] for i in (1, 2, 2, 3, 3, 3)])
        self.refuse("unpack x.ncast -o y.pb", "--record")
        self.refuse(f"pack x.jsonl {TILE} -o y.pb", "several messages")

    def test_a_field_that_some_records_lack_makes_no_column(self):
        self.pack_lines([{"ship": 1}, {}])
        self.refuse("unpack x.ncast -o y.npz", "field ship", "1 of the 2")

    def test_joining_arrays_of_different_lengths_warns(self):
        for second, warns in [([3, 4], False), ([3], True), ([], True)]:
            self.pack_lines([{"elevation": [1, 2]}, {"elevation": second}])
            warning = self.run_ncast("unpack x.ncast -o y.npz").stderr
            self.assertEqual("elevation: its length differs" in warning, warns, warning)

    def test_an_error_names_its_record(self):
        self.pack_lines([{"ids": [1]}, {"ids": [2, 300]}])
        self.refuse("unpack x.ncast --dtype int8 -o y.npz", "field records[1].ids, index 1")

    def test_bytes_count_as_an_array_when_there_is_room_for_one(self):
        self.pack_lines([{"ids": [3], "tag": "AAEC"}])
        self.refuse("unpack x.ncast -o y.npy", "(ids, tag)")
        self.pack_lines([{"tag": "AAEC"}])
        self.run_ncast("unpack x.ncast -o y.npy")
        self.assert_same(np.load("y.npy"), np.array([0, 1, 2], "u1"))

    def test_an_ordinary_field_reports_a_value_that_changed(self):
        Path("m.proto").write_text(
            "message M { repeated float f = 1; repeated int32 i = 2; optional float one = 3;"
            " repeated int64 kept = 4; }"
        )
        fields = {"f": [1e-60], "i": [2**31 + 4], "one": 2**24 + 1, "kept": [2**60 + 1]}
        np.savez("x.npz", **fields)
        Path("x.json").write_text(json.dumps(fields))
        for source in ["x.npz", "x.json"]:
            line = f"pack {source} --schema m.proto --overflow saturate -o x.pb"
            errors = {field["name"]: field["max_error"] for field in self.report(line)["fields"]}
            self.assertEqual(errors, {"f": 1e-60, "i": 5, "one": 1})
            self.assertIn("f: every value became zero", self.run_ncast(line).stderr)
            self.refuse(line + " --max-error 4", "field i, index 0")

    def test_a_shape_that_is_lost_warns(self):
        Path("m.proto").write_text("message M { repeated string s = 1; repeated int32 i = 2; }")
        np.savez("x.npz", s=[["a"], ["b"]], i=[[1, 2, 3]])
        warnings = self.run_ncast("pack x.npz --schema m.proto -o x.pb").stderr
        self.assertIn("shape 2 x 1 is not kept", warnings)
        self.assertIn("shape 1 x 3 is not kept", warnings)

    def test_a_message_is_packed_under_any_name(self):
        message = b"\x0a\x02ab"
        for name in ["x.binpb", "x.onnx"]:
            Path(name).write_bytes(message)
            self.run_ncast(f"pack {name} {TILE} -o x.ncast")
            self.assertEqual(self.unpack_json("x.ncast"), {"name": "ab"})
        self.run_ncast(f"pack - {TILE} -o x.ncast", input=message)
        for other in [b"", b"\x78\x01", b"\xff"]:
            self.refuse(f"pack - {TILE} -o x.ncast", "--dtype", input=other)
        self.refuse(f"pack x.binpb {TILE} --field ids -o x.ncast", "--field", status=2)
        self.refuse("pack x.binpb --type int8 -o x.ncast", "--schema", status=2)

    def test_no_message_makes_no_pb_file(self):
        self.refuse(f"pack - {TILE} -o x.pb", "no message", input=b"[]")

    def test_the_only_outer_message_needs_no_naming(self):
        self.run_ncast("pack - --schema survey.proto -o x.ncast", input=b"{}")
        self.assertEqual(self.report("inspect x.ncast")["message"], "survey.Tile")
        Path("m.proto").write_text("message A {} message AB {}")
        self.refuse("pack - --schema m.proto -o x.ncast", "A, AB", status=2, input=b"{}")

    def test_common_slips_in_text_files_are_named(self):
        for text, phrase in [
            (b'{"weights": [1, NaN]}', "in quotes (line 1, column 17)"),
            (b'{"weights": [-Infinity]}', "in quotes"),
            (b'{"ids": [1, ]}', "no comma"),
            (b"// tile\n{}", "no comments"),
            ("{}".encode("utf-16"), "UTF-16"),
        ]:
            Path("x.json").write_bytes(text)
            self.refuse(f"pack x.json {TILE} -o x.pb", phrase)
        for text, phrase in [
            (b'edition = "2023";', "ncast: m.proto:1:1: editions are not supported"),
            ("message\u00a0M {}".encode(), "only ASCII"),
            ("message M {}".encode("utf-16"), "UTF-8"),
        ]:
            Path("m.proto").write_bytes(text)
            self.refuse("compile m.proto", phrase)

    def test_text_files_may_come_from_windows(self):
        for name, text in [
            ("m.proto", Path("survey.proto").read_text()),
            ("X.JSON", '{\n"ship": 1}'),
        ]:
            Path(name).write_text(text, encoding="utf-8-sig", newline="\r\n")
        self.run_ncast("pack X.JSON --schema m.proto -o x.ncast")
        self.assertEqual(self.unpack_json("x.ncast"), {"ship": 1})

    def test_recover_reads_the_complete_records(self):
        records = [{"elevation": [i] * 50} for i in range(4)]
        self.pack_lines(records)
        Path("cut.ncast").write_bytes(Path("x.ncast").read_bytes()[:-40])
        self.refuse("unpack cut.ncast -o y.json", "cut off", "--recover reads the 3 records")
        self.assertIn("3 records", self.run_ncast("unpack cut.ncast --recover -o y.json").stderr)
        self.assertEqual(json.loads(Path("y.json").read_text()), records[:3])

    def test_inspect_accounts_for_every_byte(self):
        tile = {"name": "abc", "elevation": [5] * 800, "hits": [{"energy": 1}] * 3}
        Path("x.json").write_text(json.dumps(tile))
        self.run_ncast(f"pack x.json {TILE} -o x.pb")
        report = self.report(f"inspect x.pb {TILE}")
        self.assertEqual(
            [(field["name"], field["count"], field["bytes"]) for field in report["fields"]],
            [("name", 1, 5), ("elevation", 800, 1111), ("hits", 3, 6), ("hits.energy", 3, 6)],
        )
        self.assertEqual(report["other_bytes"], 0)
        names = [field["name"] for field in self.report("inspect x.pb")["fields"]]
        self.assertEqual(names, ["field_1", "field_3", "field_8"])

    def test_another_type_in_the_schema_is_refused(self):
        np.savez("x.npz", elevation=[1, 2])
        Path("other.proto").write_text(Path("survey.proto").read_text().replace("<11>", "<12>"))
        for packed in ["x.ncast", "x.pb"]:
            self.run_ncast(f"pack x.npz {TILE} -o {packed}")
            line = f"unpack {packed} --schema other.proto --message Tile -o y.npz"
            self.refuse(line, "field elevation, byte", "ap_uint<11>", "ap_uint<12>")

    def test_json_errors_name_the_field_and_the_line(self):
        Path("x.json").write_text('{"hits": [{},\n  {"energy": 8}]}')
        self.refuse(
            f"pack x.json {TILE} -o x.pb", "x.json: field hits[1].energy", "line 2, column 14"
        )
