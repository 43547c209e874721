import io
import json
import os
import stat
from pathlib import Path

import numpy as np
from program import ProgramTest


class OutputTest(ProgramTest):
    def setUp(self):
        super().setUp()
        self.array = self.random.integers(0, 100, 300_000, dtype="i2")
        np.save("x.npy", self.array)
        self.run_ncast("pack x.npy --type int8 -o good.ncast")
        self.good = Path("good.ncast").read_bytes()

    def test_a_failure_keeps_the_old_file(self):
        self.refuse("pack x.npy --type ap_int<4> -o good.ncast", "outside the range")

    def test_a_file_name_that_is_not_utf8_names_no_array(self):
        name = os.fsdecode(b"h\xf6he.npy")
        os.rename("x.npy", name)
        self.refuse(f"pack {name} --field {name} --type int8 -o x.ncast", "UTF-8")
        report = self.report(f"pack {name} --type int8 -o x.ncast")
        self.assertEqual(report["fields"][0]["name"], "values")

    def test_the_report_compares_with_the_chosen_arrays_inflated(self):
        np.savez_compressed("x.npz", a=self.array, b=self.array)
        report = self.report("pack x.npz --field a --type int8 -o x.ncast")
        self.assertEqual(report["input_bytes"], Path("x.npy").stat().st_size)

    def test_two_outputs_cannot_have_one_name(self):
        self.refuse("suggest x.npy -o a --report ./a", "the same file", status=2)

    def test_the_output_may_be_the_input(self):
        self.run_ncast("pack x.npy --type int8 -o x.npy --to ncast")
        self.run_ncast("unpack x.npy -o x.npy")
        self.assert_same(np.load("x.npy"), self.array)

    def test_links_are_followed_and_modes_kept(self):
        Path("private.ncast").write_bytes(b"old")
        os.chmod("private.ncast", 0o600)
        for link, target in [("a.ncast", "private.ncast"), ("b.ncast", "new.ncast")]:
            os.symlink(target, link)
            self.run_ncast(f"pack x.npy --type int8 -o {link}")
            self.assertTrue(os.path.islink(link))
            self.assertTrue(Path(target).read_bytes() == self.good)
        self.assertEqual(stat.S_IMODE(os.stat("private.ncast").st_mode), 0o600)

    def test_pipes_carry_the_data_and_not_the_report(self):
        for output in ["-", "/dev/stdout"]:
            line = f"pack - --field x --type int8 --json -o {output}"
            packed = self.run_ncast(line, input=Path("x.npy").read_bytes())
            self.assertTrue(packed.stdout == self.good)
            self.assertEqual(json.loads(packed.stderr)["output_bytes"], len(self.good))
            unpacked = self.run_ncast(f"unpack /dev/stdin -o {output}", input=packed.stdout)
            self.assert_same(np.load(io.BytesIO(unpacked.stdout)), self.array)

    def test_redirected_output_is_appended_to_not_replaced(self):
        Path("log").write_bytes(b"before")
        with open("log", "ab") as log:
            self.run_ncast("pack x.npy --type int8 -o /dev/stdout", stdout=log)
        self.assertTrue(Path("log").read_bytes() == b"before" + self.good)

    def test_places_that_cannot_be_written(self):
        os.mkdir("folder.ncast")
        self.refuse("pack x.npy --type int8 -o folder.ncast", "folder.ncast", "directory")
        self.refuse("pack x.npy --type int8 -o no/x.ncast", "no/x.ncast", "No such file")
