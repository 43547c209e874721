"""CSV in and out, judged by Python's csv module and by exact fractions."""

import csv
import io
import json
import resource
from fractions import Fraction
from pathlib import Path

import numpy as np
from ncast_format import field
from program import SOURCES, ProgramTest

SCHEMA = f"--schema {SOURCES}/tables.proto --message"
CLEAN = "id,depth\n1,2.5\n-20,0.125\n3,-1000\n"
MIXED = """name,energy,event_id,is_good,kind,place.x
Zürich,1.5,18446744073709551615,true,SEA_BED,-3
"a, ""b""\",-0.0625,0,false,NONE,31
"""


def write(text):
    Path("x.csv").write_bytes(text.encode() if isinstance(text, str) else text)


def csv_of(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(rows)
    return text.getvalue()


class CsvTest(ProgramTest):
    def pack(self, text, options="--type float64"):
        write(text)
        return self.run_ncast(f"pack x.csv {options} -o x.ncast").stderr

    def arrays(self, text, options="--type float64"):
        self.pack(text, options)
        self.run_ncast("unpack x.ncast -o y.npz")
        return dict(np.load("y.npz"))

    def unpack(self, options=""):
        return self.run_ncast(f"unpack x.ncast {options} -o - --to csv").stdout.decode()

    def refuse_text(self, text, *phrases, options="--type float64"):
        with self.subTest(text[:60]):
            write(text)
            self.refuse(f"pack x.csv {options} -o x.ncast", "x.csv", *phrases)


class ReadingTest(CsvTest):
    def test_files_as_people_save_them_give_the_clean_result(self):
        semicolons = CLEAN.replace(",", ";")
        for text in [
            "\ufeff" + CLEAN.replace("\n", "\r\n"),
            CLEAN.replace("\n", "\r").strip(),
            CLEAN.replace(",", "\t"),
            semicolons,
            semicolons.replace(".", ","),
            "sep=;\n" + semicolons,
            '"Deep" soundings\nby boat\nin May\nof 2024\n' + CLEAN,
            "Soundings,\n,\n" + CLEAN,
            "Soundings, north\n\n" + CLEAN,
            "# id, in metres\n# 1,2\n" + CLEAN,
            "# " + CLEAN,
            "\n" + CLEAN.replace("\n", "\n\n , \n"),
            CLEAN.replace("\n", ",\n"),
            "," + CLEAN.replace("\n", "\n,"),
            CLEAN.replace(",", " , ").replace("-", "−").replace("2.5", "+25E-1"),
            csv_of([*csv.reader(CLEAN.splitlines()), ["", ""]], quoting=csv.QUOTE_ALL),
        ]:
            with self.subTest(text):
                self.pack(text)
                self.assertEqual(self.unpack(), CLEAN)

    def test_what_could_be_meant_otherwise_is_said(self):
        self.assertIn("thousands", self.pack("a;b\n15.000;2\n"))
        self.assertIn("row 2 is taken for the header", self.pack("Title\n" + CLEAN))
        self.assertEqual(self.pack("# note\na;b\n15.000;2.5\n"), "")

    def test_options_settle_doubts(self):
        for text, options, expected in [
            ("a,b\nid,depth\n1,2\n", "--header 2", "id,depth\n1,2\n"),
            ("id,2024\n1,2\n", "--header 1", "id,2024\n1,2\n"),
            ("a;b\n1,500;2\n", "--decimal comma", "a,b\n1.5,2\n"),
            ('a,b\n"1,5",2\n', "--decimal comma", "a,b\n1.5,2\n"),
            ("a\n1,5\n", "--decimal comma", "a\n1.5\n"),
            ("# note\n1 2.5\n3 4\n", "--delimiter space --header 0", "1,2.5\n3,4\n"),
        ]:
            with self.subTest(text):
                self.pack(text, f"--type float64 {options}")
                self.assertEqual(self.unpack(), expected)

    def test_errors_give_row_and_column(self):
        self.refuse_text("T\n\na,b\n1,2\n\n3,\n", "row 6, column 2 (b)", "empty cell")
        self.refuse_text('t,b\n"x\ny",1\nz,oops\n', "row 3, column 2 (b)", '"oops"')
        self.refuse_text("a,b\n1,NA\n2,NA\n3,4\n", "row 2, column 2", '"NA"')
        self.refuse_text('a\n1\n""\n', "row 3, column 1", "empty cell")
        self.refuse_text("a;b\n1;1,500\n", "row 2, column 2", "--decimal comma")
        self.refuse_text("a;b\n1,5;2,5\n1.234;2\n", "row 3, column 1", "one decimal mark")
        self.refuse_text("a,b\n1,2\n1,5,2\n", "row 3, column 3", "3 cells")
        self.refuse_text("a\n1,5\n2,5\n", "row 2", "--decimal comma")
        self.refuse_text("a,b\n1,2\n3\n", "row 3", "1 cell")
        self.refuse_text('a,b\n1,2\n3,"4\n', "row 3, column 2", "quote")
        self.refuse_text("a,b\nm,s\n1,2\n", "row 2, column 1", "--header")
        self.refuse_text("a,a\n1,2\n", "row 1, column 2", "too")
        self.refuse_text("a\n1e999\n", "row 2", "range")
        self.refuse_text("1,2\n3,4\n", "--header 0")
        self.refuse_text("a,b\n1,2\n\n3,300\n", "row 4, column 2 (b)", "300", options="--type int8")
        self.refuse_text("1,2\n3,300\n", "row 2, column 2", options="--type int8 --header 0")
        self.refuse_text(b"a,\xb0C\n1,2\n", "row 1, column 2", "UTF-8")
        self.refuse_text(CLEAN.encode("utf-16"), "UTF-16")
        self.refuse_text("\n\n", "no rows")
        self.refuse_text('"",\n,,x\n', "no columns", options="--type int8 --header 1")
        self.refuse_text(",,\n,,\n", "no column", options="--type int8 --decimal comma")

    def test_text_columns_are_left_out_aloud(self):
        self.assertIn("name, kind", self.pack(MIXED))
        self.assertEqual(self.unpack("--field is_good"), "is_good\ntrue\nfalse\n")
        self.refuse_text(MIXED, "row 2, column 1", options="--type int8 --field NAME")

    def test_64_bit_integers_stay_exact(self):
        for kind, values in [
            ("ap_int<64>", [-(2**63), 2**63 - 1, 2**53 + 1]),
            ("ap_uint<64>", [2**64 - 1, 0, 2**53 + 1]),
        ]:
            for suffix in ["", ".0"]:
                text = "a\n" + "".join(f"{value}{suffix}\n" for value in values)
                self.assertEqual(self.arrays(text, f"--type {kind}")["a"].tolist(), values)

    def test_integers_can_keep_their_type(self):
        self.pack("a,b\n1001,1.06\n", "--type float8_e4m3fn --keep-integers")
        self.assertEqual(self.unpack(), "a,b\n1001,1\n")

    def test_numbers_are_rounded_once(self):
        """Each number is within 10^-70 of a tie, so its nearest double is the tie itself."""
        for kind, bits in [
            ("float32", 23),
            ("float8_e4m3fn", 3),
            ("ap_fixed<12,3,AP_RND_CONV>", 9),
            ("ap_fixed<50,3,AP_RND_CONV>", 47),
            ("ap_fixed<64,3,AP_RND_CONV>", 61),
        ]:
            scaled = [
                sign * ((2 * (2**bits + int(step)) + 1) * 10**70 // 2 ** (bits + 1) + side)
                for step in self.random.integers(0, 2**bits, 20)
                for side in (-1, 0, 1)
                for sign in (-1, 1)
            ]
            self.pack("a\n" + "".join(f"{number}e-70\n" for number in scaled), f"--type {kind}")
            found = [round(Fraction(cell) * 2**bits) for cell in self.unpack().split()[1:]]
            self.assertEqual(found, [round(Fraction(n * 2**bits, 10**70)) for n in scaled], kind)
        self.pack("a\n7.99999999999999999999\n", "--type ap_fixed<12,4>")
        self.assertEqual(self.unpack(), "a\n7.99609375\n")

    def test_any_digits_give_pythons_double(self):
        cells = ["-0", "-0.0", ".5", "5.", "007", "inf", "-Infinity", "NaN", "9007199254740993.0"]
        for length in self.random.integers(1, 24, 3000):
            digits = "".join(map(str, self.random.integers(0, 10, length)))
            point = self.random.integers(0, length + 1)
            cells.append(f"{'-' * (length % 2)}{digits[:point]}.{digits[point:]}")
        expected = np.array([float(cell) for cell in cells])
        self.assertEqual(self.arrays("a\n" + "\n".join(cells))["a"].tobytes(), expected.tobytes())
        for cell in [".", "-", "1.2.3", "1-2", "--1", "+-1", "1e", "0x10", "1 000"]:
            self.refuse_text(f"a\n1.5\n2.5\n{cell}\n", "row 4")

    def test_threads_agree_though_line_breaks_lie_within_quotes(self):
        count = 60000
        rows = [[i, "1,2,3\n" * (i % 9) + "x", i] for i in range(count)]
        rows[-1][2] = 0.5
        text = csv_of([["a", "note", "b"], *rows])
        for threads in (1, 3):
            found = self.arrays(text, f"--type float64 --threads {threads}")
            self.assert_same(found["a"], np.arange(count))
            self.assert_same(found["b"], [row[2] for row in rows])
        self.refuse_text(text + "1,x,y\n", f"row {count + 2}, column 3")

    def test_a_pipe(self):
        self.run_ncast("pack - --type float32 -o x.ncast", input=CLEAN.encode())
        self.assertEqual(self.unpack(), CLEAN)


class SchemaTest(CsvTest):
    def test_each_kind_of_message_takes_the_same_file(self):
        names = ["Zürich", 'a, "b"']
        header, body = MIXED.split("\n", 1)
        for message, read_names in [
            ("Row", lambda found: [row["name"] for row in found]),
            ("Rows", lambda found: [row["name"] for row in found["rows"]]),
            ("Lists", lambda found: found["name"]),
        ]:
            with self.subTest(message):
                text = "a,b,c,d,e,f\n" + header.upper().replace("_", " ") + "\n" + body
                self.pack(text.replace("SEA_BED", "Sea bed"), f"{SCHEMA} {message}")
                self.assertEqual(read_names(self.unpack_json("x.ncast")), names)
                self.assertEqual(self.unpack(), MIXED)
                self.assertEqual(
                    self.unpack("--field " + "rows." * (message == "Rows") + "kind"),
                    "kind\nSEA_BED\nNONE\n",
                )

    def test_dense_records(self):
        time = "1.00000000000000000086736173798840354720596224069595336914062500".rstrip("0")
        self.assertEqual(Fraction(time), 1 + Fraction(1, 2**60))
        self.pack(f"Time,Energy\n{time},1.5\n-2,0\n", f"{SCHEMA} Dense")
        self.assertEqual(self.unpack(), f"energy,time\n1.5,{time}\n0,-2\n")
        self.refuse_text("energy\n1\n", "time", options=f"{SCHEMA} Dense")
        self.refuse_text("energy,time\n1,1\n1,9.5\n", "row 3, column 2", options=f"{SCHEMA} Dense")

    def test_doubtful_columns_are_refused(self):
        for text, message, phrase in [
            ("energy,colour\n1,2\n", "Row", '"colour" has no field'),
            ("energy,Energy\n1,2\n", "Row", "both go to energy"),
            ("energy,title\n1,a\n", "Lists", "only one"),
            ("energy\n1\n", "Twice", "early or late"),
            ("ship,plane\n1,2\n", "Twice", "oneof"),
            ("kind,energy\nLAND,1\n", "Row", "row 2, column 1"),
            ("is_good\n2\n", "Row", "row 2, column 1"),
        ]:
            self.refuse_text(text, phrase, options=f"{SCHEMA} {message}")
        text = "early.energy,early.time,late.energy,late.time\n1,2,3,4\n"
        self.pack(text, f"{SCHEMA} Twice")
        self.assertEqual(self.unpack(), text)


def rows_named(*names):
    return b"".join(field(1, field(1, name)) for name in names)


class RowsTest(CsvTest):
    def test_many_rows_are_written_in_a_small_heap(self):
        def limit():
            resource.setrlimit(resource.RLIMIT_DATA, (32 << 20, 32 << 20))

        self.skip_if_sanitized()
        text = "name,event_id\n" + "".join(f"n{i},{i}\n" for i in range(300_000))
        for message, path in [("Rows", ""), ("Nest", "inner.rows."), ("Nest", "chosen.rows.")]:
            self.pack(f"{path}name,{path}{text[5:]}", f"{SCHEMA} {message}")
            self.run_ncast("unpack x.ncast -o y.csv", preexec_fn=limit)
            rows = list(csv.reader(Path("y.csv").read_text().splitlines()))[1:]
            self.assertTrue(
                [[row[0], row[2]] for row in rows] == list(csv.reader(text.split()))[1:]
            )
        self.pack(text.replace("name,event_id", "key,value"), f"{SCHEMA} Nest")
        self.run_ncast("unpack x.ncast -o y.csv", preexec_fn=limit)
        self.assertTrue(Path("y.csv").read_text().split()[1:] == text.split()[1:])

    def test_rows_are_merged_as_protobuf_merges_them(self):
        first, second, count = rows_named(b"a", b"b"), rows_named(b"c"), field(1, b"k")
        for data, column, expected in [
            (field(1, first) + field(2, count) + field(1, second), "inner.rows.name", "abc"),
            (field(1, first + field(1, 7) + field(9, b"x") + second), "inner.rows.name", "abc"),
            (field(3, first) + field(4, 1) + field(3, second), "chosen.rows.name", "c"),
            (field(4, 1) + field(3, first) + field(3, second), "chosen.rows.name", "abc"),
            (field(3, first) + field(4, b"x") + field(3, second), "chosen.rows.name", "abc"),
            (field(1, first) + field(2, count), "counts.key", "k"),
        ]:
            with self.subTest(column):
                Path("x.pb").write_bytes(data)
                done = self.run_ncast(f"unpack x.pb {SCHEMA} Nest --field {column} -o - --to csv")
                self.assertEqual(done.stdout.decode().split()[1:], list(expected))

    def test_a_bad_row_is_placed_as_in_any_other_output(self):
        good = rows_named(b"a", b"b")
        for bad in [rows_named(b"\xff"), rows_named(b"cut")[:-1], field(1, b"\x0f")]:
            Path("x.pb").write_bytes(field(1, good + bad))
            line = f"unpack x.pb {SCHEMA} Nest -o y."
            self.refuse(line + "csv", self.run_ncast(line + "json", 1).stderr, "inner.rows")


class WritingTest(CsvTest):
    def test_text_is_never_a_formula_and_comes_back(self):
        alphabet = list("=+-@'\" \t\r\n;,#a1＝\ufeff")
        names = ["", "=1+1", "'=1", "it's", "a;=1", "007"] + [
            "".join(self.random.choice(alphabet, length))
            for length in self.random.integers(1, 6, 2000)
        ]
        Path("x.json").write_text(json.dumps({"name": names, "title": "t"}))
        self.run_ncast(f"pack x.json {SCHEMA} Lists -o x.ncast")
        self.assertIn("title", self.run_ncast("unpack x.ncast -o y.csv").stderr)
        text = Path("y.csv").read_bytes().decode()
        for delimiter in ",;\t":
            for row in csv.reader(io.StringIO(text, newline=""), delimiter=delimiter):
                self.assertFalse([cell for cell in row if cell.strip().startswith(tuple("=+-@＝"))])
        self.pack(text, f"{SCHEMA} Lists")
        self.assertEqual(self.unpack_json("x.ncast")["name"], names)

    def test_names_are_guarded_and_numbers_are_not(self):
        np.savez("x.npz", **{"=cmd": np.float32([-0.1, np.nan]), "b": np.float32([-np.inf, -0.0])})
        self.run_ncast("pack x.npz --type float32 -o x.ncast")
        text = self.unpack()
        self.assertEqual(text, "'=cmd,b\n-0.1,-inf\nnan,-0\n")
        self.assertEqual(list(self.arrays(text)), ["=cmd", "b"])

    def test_arrays_come_back_bit_for_bit(self):
        values = self.random.normal(size=(50, 100))
        for kind in ["ap_fixed<24,4>", "posit<16,1>", "bfloat16 --encoding varint", "float64"]:
            expected = self.round_trip(values, f"--type {kind}")
            text = self.unpack()
            self.assert_same(np.loadtxt(io.StringIO(text), delimiter=","), expected)
            self.assert_same(self.arrays(text, f"--type {kind} --header 0")["x"], expected)
        expected = self.round_trip(np.float32(values), "--type mxfp4")
        self.assert_same(np.loadtxt(io.StringIO(self.unpack()), "f4", delimiter=","), expected)

    def test_mx_blocks_of_any_scale_come_back(self):
        values = np.ldexp([1, -0.5], np.arange(-120, 130)[:, None])
        self.assert_same(self.round_trip(values, "--type mxfp4"), values)
        self.pack(self.unpack(), "--type mxfp4 --header 0")
        self.assert_same(np.loadtxt(io.StringIO(self.unpack()), delimiter=","), values)

    def test_columns_must_have_one_length(self):
        np.savez("x.npz", a=[1, 2], b=[3])
        self.run_ncast("pack x.npz --type int8 -o x.ncast")
        self.refuse("unpack x.ncast -o y.csv", "a has 2 values and b has 1")
