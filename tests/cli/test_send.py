import subprocess
from pathlib import Path

import numpy as np
from program import NCAST, ProgramTest

SCHEMA = """
syntax = "proto3";
message Hit { repeated ap_int<5> samples = 1; }
message Event { string name = 1; repeated Hit hits = 2; repeated double weights = 3; }
"""
EVENT = '{"name": "e", "hits": [{"samples": [1, -2]}, {"samples": [3]}], "weights": [0.5]}\n'


class SendTest(ProgramTest):
    device = "cpu"

    def send(self, line):
        return self.report(f"send {line} --device {self.device}")

    def pack_heights(self, options):
        np.save("x.npy", self.random.integers(0, 2048, (3000, 401), dtype="i2"))
        self.run_ncast(f"pack x.npy --type ap_uint<11> {options}")

    def test_reports_the_goodput_of_an_array(self):
        for name in ["x.ncast", "x.pb"]:
            self.pack_heights(f"-o {name}")
            report = self.send(name)
            self.assertTrue(report["device"].startswith(self.device))
            self.assertEqual(report["values"], 3000 * 401)
            self.assertEqual(report["bytes_sent"], 3000 * 401 * 11 // 8)
            self.assertEqual(report["bytes_received"], report["bytes_sent"])
            self.assertAlmostEqual(report["goodput_gain"], 32 / 11)
            self.assertAlmostEqual(
                report["goodput_bits_per_second"] * report["seconds"], 3000 * 401 * 11, places=3
            )
        text = self.run_ncast(f"send x.pb --device {self.device}").stdout.decode()
        self.assertIn("2.91x", text)

    def test_sends_varints_as_varints(self):
        self.pack_heights("--encoding varint -o x.ncast")
        expected = 3000 * 401 + int((np.load("x.npy") >= 128).sum())
        report = self.send("x.ncast")
        self.assertEqual((report["bytes_sent"], report["bytes_received"]), (expected, expected))

    def test_sends_every_record(self):
        Path("event.proto").write_text(SCHEMA)
        Path("one.json").write_text(EVENT)
        Path("many.jsonl").write_text(EVENT * 5)
        schema = "--schema event.proto --message Event"
        self.run_ncast(f"pack one.json {schema} -o one.pb")
        self.run_ncast(f"pack many.jsonl {schema} -o many.ncast")
        for line, records in [(f"one.pb {schema}", 1), ("many.ncast", 5)]:
            report = self.send(line)
            self.assertEqual((report["messages"], report["values"]), (records, 4 * records))
            self.assertEqual(report["useful_bits"], (3 * 5 + 64) * records)
        self.refuse(f"send one.pb --device {self.device}", "--schema")

    def test_refuses_a_damaged_file(self):
        self.pack_heights("-o x.ncast")
        data = bytearray(Path("x.ncast").read_bytes())
        data[len(data) // 2] ^= 1
        Path("x.ncast").write_bytes(data)
        self.refuse(f"send x.ncast --device {self.device}", "x.ncast", "field x", "checksum")

    def test_refuses_bad_usage(self):
        self.pack_heights("-o x.ncast")
        self.refuse("send x.ncast --device abacus", "the devices are cpu, cuda", status=2)
        self.refuse("send x.ncast --repeat 0", "--repeat", status=2)


class CudaSendTest(SendTest):
    device = "cuda"

    def setUp(self):
        super().setUp()
        empty = subprocess.run(
            [NCAST, "send", "-", "--device", "cuda"], input=b"", capture_output=True, check=False
        )
        if b"install" in empty.stderr:
            self.skipTest(empty.stderr.decode())
