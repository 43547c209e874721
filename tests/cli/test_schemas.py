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

    def unpack_json(self, options):
        return json.loads(self.run_ncast(f"unpack {options} -o - --to json").stdout)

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
