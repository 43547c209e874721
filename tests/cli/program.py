"""Runs ncast in a folder of its own."""

import json
import os
import subprocess
import tempfile
import unittest
from pathlib import Path

import numpy as np

NCAST = os.path.abspath(os.environ["NCAST"])
SOURCES = Path(__file__).resolve().parent


class ProgramTest(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.addCleanup(os.chdir, os.getcwd())
        os.chdir(folder.name)
        self.random = np.random.default_rng(2)

    def run_ncast(self, line, status=0, **options):
        """`line` is split at spaces. Returns the finished process."""
        options.setdefault("stdout", subprocess.PIPE)
        done = subprocess.run(
            [NCAST, *line.split()], stderr=subprocess.PIPE, timeout=120, check=False, **options
        )
        done.stderr = done.stderr.decode(errors="replace")
        if status is not None:
            self.assertEqual(done.returncode, status, f"ncast {line}\n{done.stderr}")
        return done

    def skip_if_sanitized(self):
        if b"__asan_init" in Path(NCAST).read_bytes():
            self.skipTest("AddressSanitizer cannot start under a limit on memory")

    def report(self, line):
        return json.loads(self.run_ncast(line + " --json").stdout)

    def unpack_json(self, options):
        return json.loads(self.run_ncast(f"unpack {options} -o - --to json").stdout)

    def refuse(self, line, *phrases, status=1, **options):
        """The command fails with these words, and leaves the folder as it was."""
        before = {path: path.read_bytes() for path in Path().iterdir() if path.is_file()}
        message = self.run_ncast(line, status, **options).stderr
        self.assertTrue(message.startswith("ncast: "), message)
        for phrase in phrases:
            self.assertIn(phrase, message)
        after = {path: path.read_bytes() for path in Path().iterdir() if path.is_file()}
        self.assertTrue(after == before, f"ncast {line} changed the folder")

    def round_trip(self, array, options, through="x.ncast"):
        np.save("x.npy", array)
        self.run_ncast(f"pack x.npy -o {through} {options}")
        self.run_ncast(f"unpack {through} -o y.npy")
        return np.load("y.npy")

    def assert_same(self, found, expected):
        expected = np.asarray(expected)
        self.assertEqual(found.dtype, expected.dtype.newbyteorder("="))
        self.assertEqual(found.shape, expected.shape)
        np.testing.assert_array_equal(found, expected)
