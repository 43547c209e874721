import json
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
from program import ProgramTest

AWKWARD_NAMES = [
    *("a_b", "aB", "AB", "ab", "a.b", "a b", "a-b", "ab_2", "a", "a.", ".a", "_", "_a", "1st", "7"),
    *("message", "repeated", "int8", "ap_int", "string", "narrowcast", "Data", "field", "option"),
    *("größe", "重量", "高さ", 'say "hi"', "back\\slash", "two\nlines", "*/ // ;}", "{0}"),
    '<img src="x" onerror="alert(1)">',
    "</title><script>",
]


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.links, self.texts = [], [], []
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.links += [value for name, value in attributes if name in ("href", "src")]

    def handle_data(self, data):
        self.texts.append(data)


class SuggestTest(ProgramTest):
    def through_schema(self, source, bound="", options="", output="y.npz"):
        """Returns the report's fields by name, and the arrays that come back."""
        report = self.report(f"suggest {source} {options} {bound} -o x.proto")
        self.assertEqual(report["schema"], Path("x.proto").read_text())
        self.run_ncast(f"pack {source} {options} --schema x.proto -o x.ncast")
        self.run_ncast("send x.ncast --device cpu")
        self.run_ncast(f"unpack x.ncast -o {output}")
        return {field["name"]: field for field in report["fields"]}, np.load(output)

    def test_every_kind_of_array_comes_back_as_it_was(self):
        arrays = {
            "counts": self.random.integers(0, 2000, (30, 7)),
            "sparse": np.where(np.arange(900) % 3, 0, self.random.normal(size=900)).astype("f4"),
            "special": np.array([np.nan, -np.inf, -0.0, 1.5], "f2"),
            "huge": np.array([2**64 - 1, 2**63 + 1], "u8"),
            "even": np.array([-(2**63), 2**62]),
            "constant": np.full(500, np.pi),
            "flags": np.array([[True, False]]),
            "waves": np.array([1 + 2j, -0.5j], "c8"),
            "words": np.array(["Zürich", "", "🏔"]),
            "word": np.array("one"),
            "scalar": np.array(2.5),
            "empty": np.zeros((0, 3), "f4"),
        }
        np.savez("x.npz", **arrays)
        fields, found = self.through_schema("x.npz")
        self.assertEqual(list(found), list(arrays))
        for name, array in arrays.items():
            self.assert_same(found[name], array)
            self.assertEqual(found[name].tobytes(), array.tobytes(), name)
            self.assertTrue(fields[name]["exact"])
        self.assertEqual(fields["counts"]["type"], "ap_uint<11>")
        self.assertEqual(fields["sparse"]["encoding"], "varint")

    def test_each_bound_holds_for_what_comes_back(self):
        weights = (self.random.normal(size=(40, 96)) * np.geomspace(0.01, 1, 40)[:, None]).astype(
            "f4"
        )
        np.save("w.npy", weights)
        for bound, key, limit in [
            ("--max-error", "max_error", 0.004),
            ("--max-relative-error", "max_relative_error", 0.01),
            ("--min-snr", "snr_db", 30),
        ]:
            fields, found = self.through_schema("w.npy", f"{bound} {limit}", output="y.npy")
            error = np.abs(found.astype("f8") - weights)
            measured = {
                "max_error": error.max(),
                "max_relative_error": (error / np.abs(weights)).max(),
                "snr_db": 10 * np.log10((weights.astype("f8") ** 2).sum() / (error**2).sum()),
            }
            for name, value in measured.items():
                self.assertAlmostEqual(fields["w"][name] / value, 1, places=3)
            self.assertTrue(measured[key] >= limit if key == "snr_db" else measured[key] <= limit)

    def test_any_names_come_back_and_stay_text(self):
        arrays = {name: np.array([i, 1], "i2") for i, name in enumerate(AWKWARD_NAMES)}
        np.savez("x.npz", **arrays)
        _, found = self.through_schema("x.npz", "--report x.html")
        self.assertEqual(list(found), AWKWARD_NAMES)
        for name, array in arrays.items():
            self.assert_same(found[name], array)
        self.assertEqual(self.unpack_json("x.ncast"), {k: v.tolist() for k, v in arrays.items()})

        listed = [field["name"] for field in self.report("inspect x.ncast")["fields"]]
        self.assertEqual(listed, AWKWARD_NAMES)

        page = Page(Path("x.html").read_text())
        self.assertEqual(page.tags.count("svg"), len(arrays))
        self.assertFalse({"img", "script", "link"} & set(page.tags))
        self.assertTrue(all(link.startswith("#") for link in page.links))
        for name in AWKWARD_NAMES:
            self.assertIn(name.replace("\n", "\ufffd"), page.texts)

    def test_lone_raw_and_structured_arrays(self):
        np.arange(12, dtype="<u2").tofile("2-ch.raw")
        fields, found = self.through_schema("2-ch.raw", options="--dtype uint16 --shape 2,6")
        self.assertEqual(fields["2-ch"]["type"], "ap_uint<4>")
        self.assert_same(found["2-ch"], np.arange(12, dtype="u2").reshape(2, 6))

        hits = np.array([(5, 0.5), (900, -1)], [("energy", "i4"), ("x (mm)", "f4")])
        np.save("hits.npy", hits)
        _, found = self.through_schema("hits.npy")
        for name in hits.dtype.names:
            self.assert_same(found[f"hits.{name}"], hits[name])

    def test_csv_columns(self):
        Path("x.csv").write_text(
            "Town,price (€),Price,open\nGenf,1.27,3,true\nBern,0.1,700,false\n"
        )
        _, found = self.through_schema("x.csv")
        self.assertEqual(
            {name: column.tolist() for name, column in found.items()},
            {
                "Town": ["Genf", "Bern"],
                "price (€)": [1.27, 0.1],
                "Price": [3, 700],
                "open": [True, False],
            },
        )

    def test_decimals_come_back_as_the_doubles_they_spell(self):
        prices = self.random.uniform(20, 250, 300).round(2)
        Path("x.csv").write_text("price\n" + "".join(f"{price}\n" for price in prices))
        self.assert_same(self.through_schema("x.csv")[1]["price"], prices)

    def test_integers_among_floats_change_only_with_a_warning(self):
        np.savez(
            "x.npz",
            ids=np.arange(512) * 7 % 512,
            w=self.random.normal(size=99),
            on=np.arange(9) > 0,
        )
        done = self.run_ncast("suggest x.npz --min-snr 3")
        self.assertIn("ids: these integers change", done.stderr)
        self.assertIn(b"repeated ap_uint<1> on = 3;", done.stdout)
        done = self.run_ncast("suggest x.npz --min-snr 3 --exact ids --json")
        self.assertEqual(done.stderr, "")
        self.assertEqual(json.loads(done.stdout)["fields"][0]["type"], "ap_uint<9>")

    def test_a_csv_files_doubts_are_said(self):
        Path("x.csv").write_text("Title\na;b\n15.000;2\n")
        warnings = self.run_ncast("suggest x.csv -o x.proto").stderr
        self.assertIn("row 2 is taken for the header", warnings)
        self.assertIn("thousands", warnings)

    def test_true_and_false_come_back_as_words(self):
        text = "is ok,bit\ntrue,1\nfalse,0\ntrue,0\n"
        Path("x.csv").write_text(text)
        flags = self.report("suggest x.csv --min-snr 0 --exact bit -o x.proto --report x.html")[
            "fields"
        ][0]
        self.assertEqual((flags["type"], flags["bytes"], flags["exact"]), ("ap_uint<1>", 1, True))
        digits = text.replace("true", "1").replace("false", "0")
        for packed, expected in [("x.ncast", text), ("x.pb", digits)]:
            self.run_ncast(f"pack x.csv --schema x.proto -o {packed}")
            self.run_ncast(f"unpack {packed} --schema x.proto -o y.csv")
            self.assertEqual(Path("y.csv").read_text(), expected)

    def test_true_and_false_need_no_header(self):
        text = "true,false\nfalse,false\ntrue,true\n"
        Path("x.csv").write_text(text)
        self.run_ncast("suggest x.csv --header 0 -o x.proto")
        self.run_ncast("pack x.csv --header 0 --schema x.proto -o x.ncast")
        self.run_ncast("unpack x.ncast -o y.csv")
        self.assertEqual(Path("y.csv").read_text(), text)

    def test_the_schema_refuses_data_that_it_would_round(self):
        np.save("x.npy", np.array([0.25, 1.5]))
        self.run_ncast("suggest x.npy -o x.proto")
        np.save("x.npy", np.array([0.3, 1.5]))
        self.refuse("pack x.npy --schema x.proto -o x.ncast", "max_error")

    def test_bad_usage_and_input(self):
        np.savez("x.npz", a=np.ones(3))
        Path("x.json").write_text("[1, 2]")
        self.refuse("suggest x.npz --max-error -1", "0 or more", status=2)
        self.refuse("suggest x.npz --min-snr nan", "finite", status=2)
        self.refuse("suggest x.npz --message a;b", "capital", status=2)
        self.refuse("suggest x.npz --report -", "standard output", status=2)
        self.refuse("suggest x.npz --exact b -o x.proto", "x.npz", '"b"')
        self.refuse("suggest x.npz --field b -o x.proto --report x.html", '"b"')
        self.refuse("suggest x.json", "x.json", "--dtype")
