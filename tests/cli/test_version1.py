"""ncast reads what version 1 wrote."""

import gzip
import hashlib
import json
import shutil
from pathlib import Path

import numpy as np
from program import ProgramTest
from stored import ARRAY_FILES, FOLDER, RECORD_FILES


class Version1Test(ProgramTest):
    def setUp(self):
        super().setUp()
        shutil.copytree(FOLDER, ".", dirs_exist_ok=True)

    def test_no_file_has_changed(self):
        found = [
            f"{hashlib.sha256(path.read_bytes()).hexdigest()}  {path}"
            for path in Path().iterdir()
            if path.name != "SHA256SUMS"
        ]
        self.assertCountEqual(found, Path("SHA256SUMS").read_text().splitlines())

    def test_named_arrays(self):
        for file, arrays in ARRAY_FILES.items():
            self.run_ncast(f"unpack {file} -o y.npz")
            with np.load("y.npz") as found:
                self.assertEqual(list(found), list(arrays))
                for name, array in arrays.items():
                    with self.subTest(file=file, array=name):
                        self.assert_same(found[name], array)

    def test_records(self):
        for file, entry in RECORD_FILES.items():
            line = f"unpack {file} -o - --to jsonl"
            if "schema" in entry:
                line += f" --schema {entry['schema']} --message {entry['message']}"
            if entry.get("is_cut"):
                self.refuse(line, "cut off")
                line += " --recover"
            with self.subTest(file):
                found = self.run_ncast(line).stdout.splitlines()
                self.assertEqual([json.loads(record) for record in found], entry["records"])

    def test_a_bare_array(self):
        expected = ARRAY_FILES["arrays.ncast"]["mxfp4"].tolist()
        self.assertEqual(self.unpack_json("array.pb"), {"field_1": expected})

    def test_metadata(self):
        self.run_ncast("unpack metadata.ncast -o y.safetensors")
        data = Path("y.safetensors").read_bytes()
        header = json.loads(data[8 : 8 + int.from_bytes(data[:8], "little")])
        self.assertEqual(header["__metadata__"], {"format": "pt"})

    def test_an_array_with_several_checksums(self):
        Path("long.ncast").write_bytes(gzip.decompress(Path("long.ncast.gz").read_bytes()))
        self.run_ncast("unpack long.ncast -o y.npy")
        self.assert_same(np.load("y.npy"), (np.arange(1_000_000) % 7 * 300).astype("u2"))
