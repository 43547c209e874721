"""Dense records, judged by NumPy and by Python's integers."""

import json
from pathlib import Path

import numpy as np
from program import ProgramTest

SCHEMA = """
syntax = "proto3";
message Place { ap_fixed<12,4> x = 1; double y = 2; }
message Hit { ap_uint<11> energy = 1; Place place = 2; bool is_real = 3; ap_int<3> layer = 4; }
message Event { string name = 1; repeated Hit hits = 2 [encoding = DENSE]; }
"""
EVENT = "--schema event.proto --message Event"
ITEM = [("energy", "u2"), ("place.x", "f4"), ("place.y", "f8"), ("is_real", "?"), ("layer", "i1")]


def payload(hits):
    number = 0
    for index, hit in enumerate(hits.ravel()):
        record = int(hit["energy"]) | int(hit["place.x"] * 256) % 4096 << 11
        record |= int(hit["place.y"].view("u8")) << 23 | int(hit["is_real"]) << 87
        number |= (record | int(hit["layer"]) % 8 << 88) << 91 * index
    return number.to_bytes(-(-91 * hits.size // 8), "little")


class RecordsTest(ProgramTest):
    def setUp(self):
        super().setUp()
        Path("event.proto").write_text(SCHEMA)

    def hits(self, shape):
        hits = np.zeros(shape, ITEM)
        hits["energy"] = self.random.integers(0, 2048, shape)
        hits["place.x"] = self.random.integers(-2048, 2048, shape) / 256
        hits["place.y"] = self.random.normal(size=shape)
        hits["is_real"] = self.random.integers(0, 2, shape)
        hits["layer"] = self.random.integers(-4, 4, shape)
        return hits

    def save_columns(self, hits, /, **others):
        np.savez("x.npz", **{f"hits.{name}": hits[name] for name in hits.dtype.names} | others)

    def test_columns_have_the_bits_that_the_format_gives(self):
        hits = self.hits((7, 191))
        self.save_columns(hits, name="run")
        self.run_ncast(f"pack x.npz {EVENT} -o x.pb")
        self.assertTrue(Path("x.pb").read_bytes().endswith(payload(hits)))
        self.run_ncast(f"unpack x.pb {EVENT} -o y.npz")
        with np.load("y.npz") as found:
            self.assertEqual(list(found), ["name"] + [f"hits.{name}" for name, _ in ITEM])
            for name, _ in ITEM:
                self.assert_same(found[f"hits.{name}"], hits[name])
        self.run_ncast(f"pack x.npz {EVENT} --field hits -o x.ncast")
        self.run_ncast("unpack x.ncast --field hits.layer -o y.npy")
        self.assert_same(np.load("y.npy"), hits["layer"])

    def test_structured_arrays_come_back(self):
        for shape in [(1,), (3, 5), (200_000,), (0, 2)]:
            hits = self.hits(shape)
            np.save("x.npy", hits)
            self.run_ncast(f"pack x.npy {EVENT} -o x.ncast")
            self.run_ncast("unpack x.ncast --field hits -o y.npy")
            self.assert_same(np.load("y.npy"), hits)

    def test_structured_arrays_may_be_nested_padded_big_endian_and_transposed(self):
        hits = self.hits((4, 6))
        place = [("y", ">f8"), ("x", ">f4")]
        item = [("layer", "i1"), ("place", place), ("is_real", "?"), ("energy", ">i8")]
        stored = np.zeros(hits.shape, np.dtype(item, align=True), order="F")
        for name in ["layer", "is_real", "energy"]:
            stored[name] = hits[name]
        stored["place"]["x"], stored["place"]["y"] = hits["place.x"], hits["place.y"]
        np.savez("x.npz", hits=stored)
        self.run_ncast(f"pack x.npz {EVENT} -o x.ncast")
        self.run_ncast("unpack x.ncast -o y.npy")
        self.assert_same(np.load("y.npy"), hits)

    def test_the_records_of_several_messages_join(self):
        hit = {"energy": 5, "place": {"x": 0.5, "y": -1}, "isReal": True, "layer": -4}
        events = [{"hits": [hit, hit]}, {}, {"hits": [hit | {"energy": 6}]}]
        Path("x.json").write_text(json.dumps(events))
        self.run_ncast(f"pack x.json {EVENT} -o x.ncast")
        self.assertEqual(self.unpack_json("x.ncast"), events)
        self.assertIn("length differs", self.run_ncast("unpack x.ncast -o y.npy").stderr)
        self.assertEqual(np.load("y.npy")["energy"].tolist(), [5, 5, 6])

    def test_reports_each_member(self):
        hits = self.hits((800,))
        hits["place.x"][3] = 1 / 1024
        np.save("x.npy", hits)
        costs = self.report(f"pack x.npy {EVENT} -o x.pb")["fields"]
        self.assertEqual(
            {cost["name"]: cost["max_error"] for cost in costs},
            {"hits.energy": 0, "hits.place.x": 1 / 1024, "hits.layer": 0},
        )
        report = self.report(f"inspect x.pb {EVENT}")
        self.assertEqual(report["fields"][0]["type"], "Hit, dense in 91 bits")
        self.assertEqual(
            [row["bits_per_value"] for row in report["fields"][1:]], [11, 12, 64, 1, 3]
        )
        self.assertEqual(sum(row["bytes"] for row in report["fields"]), report["bytes"])

    def test_are_sent_through_a_device(self):
        np.save("x.npy", self.hits((100_001,)))
        self.run_ncast(f"pack x.npy {EVENT} -o x.ncast")
        report = self.report("send x.ncast")
        self.assertEqual(report["values"], 100_001)
        self.assertEqual(report["useful_bits"], 91 * 100_001)

    def test_bad_input_is_refused(self):
        hits = self.hits((4,))
        for others, *phrases in [
            ({"hits.layer": [0, 0, 4, 0]}, "field hits.layer, index 2", "-4 to 3"),
            ({"hits.layer": [0]}, "hits.layer", "has the shape 1"),
            ({"hits.layer": list("abcd")}, "hits.layer", "not str"),
            ({"hits.depth": [0] * 4}, 'no member "depth"'),
            ({"hits": [0] * 4}, "such as hits.energy"),
        ]:
            self.save_columns(hits, **others)
            self.refuse(f"pack x.npz {EVENT} -o x.pb", *phrases)
        self.save_columns(hits[["energy", "layer"]])
        self.refuse(f"pack x.npz {EVENT} -o x.pb", "hits.place.x", "no column")

        self.save_columns(hits)
        self.run_ncast(f"pack x.npz {EVENT} -o x.pb")
        self.refuse("unpack x.pb -o y.npz", "--schema")
        Path("event.proto").write_text(SCHEMA.replace("ap_int<3>", "ap_uint<3>"))
        self.refuse(f"unpack x.pb {EVENT} -o y.npz", "field hits", "other fields (91 bits)")
