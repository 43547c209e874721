import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from unittest import mock

import numpy as np
from program import ProgramTest

SCHEMA = 'syntax = "proto3"; message Row { repeated ap_uint<11> x = 1; }'
COUNT = 4000


class HardwareTest(ProgramTest):
    def setUp(self):
        super().setUp()
        self.enterContext(mock.patch.dict(os.environ, XDG_CACHE_HOME=os.path.abspath("cache")))
        self.cache = Path("cache/narrowcast")
        self.cache.mkdir(parents=True)
        Path("row.proto").write_text(SCHEMA)
        np.savez("x.npz", x=self.random.integers(0, 2048, COUNT, dtype="i2"))
        self.run_ncast("pack x.npz --schema row.proto -o x.pb")
        self.line = "send x.pb --schema row.proto --device"

    # One test, since a model takes seconds to build.
    def test_builds_one_model_and_simulates_it(self):
        (self.cache / "runtime").symlink_to(os.environ["VERILATOR_RUNTIME"])
        line = f"{self.line} rtl --bus-bits 32 --trace"

        Path("verilator").write_text('#!/bin/sh\n[ "$1" != --cc ] && exec verilator "$@"\n')
        Path("verilator").chmod(0o755)
        broken = {**os.environ, "VERILATOR": os.path.abspath("verilator")}
        self.refuse(f"{line} a.vcd --json", "did not build", ".build/log", env=broken)

        with ThreadPoolExecutor() as pool:
            runs = list(pool.map(self.run_ncast, [f"{line} a.vcd", f"{line} b.vcd"]))
        self.assertEqual(sum("building" in run.stderr for run in runs), 1)
        self.assertEqual(runs[0].stdout, runs[1].stdout)
        self.assertIn("32 bits (simulated)", runs[0].stdout.decode())
        self.assertIn("mem_araddr_o", Path("a.vcd").read_text())
        self.refuse(f"{line} /dev/full", "/dev/full: cannot write: No space left")
        self.assertEqual([p.suffix for p in sorted(self.cache.glob("*.*"))], [".lock", ".so"])

        report = self.report(f"{line} a.vcd")
        self.assertTrue(report["simulated"])
        self.assertNotIn("goodput_bits_per_second", report)
        self.assertGreater(report["cycles"], COUNT * 11 / 32 + 200)
        self.assertAlmostEqual(report["values_per_cycle"], COUNT / report["cycles"])
        self.assertAlmostEqual(report["goodput_gain_per_cycle"], report["values_per_cycle"])

        Path("x.pb").write_bytes(Path("x.pb").read_bytes() + b"\x78\x01")
        message = self.run_ncast(f"{line} a.vcd").stderr
        self.assertIn("drops unknown fields, so 2 B", message)
        self.assertNotIn("building", message)

    def test_sends_through_libosnap(self):
        self.refuse(f"{self.line} ocaccel", "libosnap.so", "LD_LIBRARY_PATH", status=2)
        os.environ["LD_LIBRARY_PATH"] = os.environ["LIBOSNAP_DIR"]
        report = self.report(f"{self.line} ocaccel")
        self.assertEqual((report["values"], report["bus_bits"]), (COUNT, 1024))

    def test_refuses_bad_usage(self):
        self.refuse(f"{self.line} cpu --trace a.vcd", "need --device rtl", status=2)
        self.refuse(f"{self.line} rtl --bus-bits 48", "power of two", status=2)
        self.refuse(f"{self.line} rtl --trace x.pb", "would overwrite x.pb", status=2)
        self.refuse(f"{self.line} xrt", "xrt", status=2)
        os.environ["VERILATOR"] = "./absent"
        self.refuse(f"{self.line} rtl", "install verilator", status=2)
