"""A full disk, a kill, an input that is cut short, a closed pipe and Ctrl-C."""

import os
import resource
import signal
import subprocess
import unittest
from pathlib import Path

import numpy as np
from program import NCAST, ProgramTest

SCHEMA = 'syntax = "proto3"; message M { repeated ap_int<9> x = 1; }'

# Each with the files that it writes.
WRITERS = [
    *((f"pack x.npy --type int16 -o old.{kind}", [f"old.{kind}"]) for kind in ["ncast", "pb"]),
    *(
        (f"unpack x.ncast -o old.{kind}", [f"old.{kind}"])
        for kind in ["npy", "npz", "safetensors", "csv", "json", "pb"]
    ),
    ("suggest small.npy -o old.proto --report old.html", ["old.proto", "old.html"]),
    ("route ring:2 -o old.json --draw old.svg", ["old.json", "old.svg"]),
    ("compile m.proto --cpp . --hls . --rtl .", ["m.nc.h", "files.f", "nc_beat.h"]),
    ("run advect --size 8 -o old.npz", ["old.npz"]),
    ("run advect --size 8 --device flow --trace old.json", ["old.json"]),
    ("run tti --size 16 --steps 2 --picture old.png", ["old.png"]),
]


def files():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def limit_files(size):
    return lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))


class FaultTest(ProgramTest):
    def setUp(self):
        super().setUp()
        array = self.random.integers(0, 100, 3_000_000, dtype="i2")
        np.save("x.npy", array[:100_000])
        np.save("small.npy", array[:100])
        np.save("long.npy", array)
        Path("m.proto").write_text(SCHEMA)
        self.run_ncast("pack x.npy --type int8 -o x.ncast")

    def start(self, line, **options):
        def heed_ctrl_c():  # which a job in the background would not
            signal.signal(signal.SIGINT, signal.SIG_DFL)

        options |= {"stderr": subprocess.PIPE, "preexec_fn": heed_ctrl_c}
        process = subprocess.Popen([NCAST, *line.split()], **options)
        self.addCleanup(process.communicate)
        self.addCleanup(process.kill)
        return process

    def assert_ends(self, process, status, message):
        errors = process.communicate(timeout=60)[1].decode()
        self.assertEqual(process.returncode, status, errors)
        self.assertIn(message, errors)

    def test_a_disk_that_fills_at_the_last_byte_keeps_every_old_file(self):
        for line, outputs in WRITERS:
            with self.subTest(line):
                before = files()
                self.run_ncast(line)
                written = {path for path, data in files().items() if data != before.get(path)}
                largest = max(path.stat().st_size for path in written)
                for path in written:
                    path.unlink()
                for name in outputs:
                    Path(name).write_text("old")
                before = files()
                done = self.run_ncast(line, 1, preexec_fn=limit_files(largest - 1))
                self.assertRegex(done.stderr, r"^ncast: \S+: cannot write: File too large\n$")
                self.assertTrue(files() == before)

    def test_a_full_device_and_a_closed_pipe_on_standard_output(self):
        unread, closed = os.pipe()
        os.close(unread)
        self.addCleanup(os.close, closed)
        with open("/dev/full", "wb") as full:
            for line in [
                "--help",
                "type int8 1",
                "inspect x.ncast --json",
                "board u280",
                "route ring:2",
                "suggest small.npy",
                "send x.ncast --device cpu",
                "run advect --size 8",
                "pack x.npy --type int8 -o -",
                "unpack x.ncast -o /dev/stdout --to csv",
            ]:
                for output, cause in [(full, "No space left"), (closed, "Broken pipe")]:
                    with self.subTest(line=line, cause=cause):
                        self.refuse(line, "cannot write", cause, stdout=output)

    def test_a_pipe_that_closes_half_way(self):
        os.mkfifo("pipe.npy")
        process = self.start("pack long.npy --type int8 -o pipe.npy --to ncast")
        with open("pipe.npy", "rb") as pipe:
            pipe.read(10)
        self.assert_ends(process, 1, "ncast: pipe.npy: cannot write: Broken pipe")

    def test_an_input_that_is_cut_short_while_it_is_read(self):
        self.run_ncast("pack long.npy --type int8 -o long.ncast")
        for line, name in [
            ("unpack long.ncast -o - --to csv", "long.ncast"),
            ("pack long.npy --type int8 -o -", "long.npy"),
        ]:
            with self.subTest(line):
                np.save("long.npy", np.zeros(20_000_000, "i1"))
                process = self.start(line, stdout=subprocess.PIPE)
                process.stdout.read(1)  # it has begun, and soon waits for us
                os.truncate(name, 4096)
                self.assert_ends(process, 1, f"ncast: {name}: the file was cut short")

    def test_an_input_that_is_written_to_while_it_is_read(self):
        self.run_ncast("pack long.npy --type int8 -o long.pb")
        for line, name, shown, growth in [
            ("pack long.npy --type int8 -o -", "long.npy", "long.npy", 0),
            ("pack - --type int8 -o -", "long.npy", "-", 0),
            ("unpack long.pb -o -", "long.pb", "long.pb", 0),
            ("pack long.npy --type int8 -o -", "long.npy", "long.npy", 8),
        ]:
            with self.subTest(line=line, growth=growth), open(name, "rb") as source:
                os.utime(name, (0, 0))
                process = self.start(line, stdin=source, stdout=subprocess.PIPE)
                process.stdout.read(1)
                with open(name, "r+b") as file:
                    file.seek(-2, os.SEEK_END)
                    file.write(bytes(2 + growth))
                self.assert_ends(process, 1, f"ncast: {shown}: the file changed while it was read")

    def test_a_record_that_is_written_to_while_it_is_read(self):
        Path("m.proto").write_text('syntax = "proto3"; message M { repeated int8 a = 1; }')
        np.save("short.npy", np.zeros(3_000_000, "i1"))
        self.run_ncast("pack short.npy --schema m.proto -o m.ncast")
        os.utime("m.ncast", (0, 0))
        process = self.start("unpack m.ncast --to json -o -", stdout=subprocess.PIPE)
        process.stdout.read(1)
        with open("m.ncast", "r+b") as file:
            file.seek(-5000, os.SEEK_END)
            file.write(b"7")
        self.assert_ends(process, 1, "checksum")

    def stop_in_mid_write(self, number, message):
        """With a page that goes to a full pipe, the schema's file is open and not yet in place."""
        Path("old.proto").write_text("old")
        np.savez("many.npz", **{f"a{i}": np.arange(3) for i in range(300)})
        before = files()
        line = "suggest many.npz -o old.proto --report /dev/stdout"
        process = self.start(line, stdout=subprocess.PIPE)
        process.stdout.read(1)
        process.send_signal(number)
        process.wait(timeout=60)
        self.assert_ends(process, -number, message)
        self.assertTrue(files() == before)

    def test_a_kill_in_mid_write_leaves_the_folder_as_it_was(self):
        self.stop_in_mid_write(signal.SIGKILL, "")
        self.stop_in_mid_write(signal.SIGINT, "ncast: interrupted\n")

    def test_ctrl_c_takes_away_files_that_wait_for_the_others(self):
        self.run_ncast("route torus:8x8 --draw old.svg")
        Path("old.json").write_text("old")
        before = files()
        for number, message in [(signal.SIGINT, "interrupted"), (signal.SIGTERM, "terminated")]:
            line = "route torus:8x8 -o old.json --draw /dev/stdout"
            process = self.start(line, stdout=subprocess.PIPE, pipesize=4096)
            process.stdout.read(1)
            self.assertEqual(len(files()), len(before) + 1)
            process.send_signal(number)
            process.wait(timeout=60)
            self.assert_ends(process, -number, f"ncast: {message}\n")
            self.assertTrue(files() == before)

    @unittest.skipUnless("MPIRUN" in os.environ, "built without MPI")
    def test_a_killed_mpi_rank_ends_the_run(self):
        Path("old.npz").write_text("old")
        before = files()
        rank = '[ "$OMPI_COMM_WORLD_RANK$PMI_RANK" = 1 ] && (sleep 1; kill -9 $$) & exec "$@"'
        line = "run tti --size 32 --steps 100000000 --mpi -o old.npz"
        done = subprocess.run(
            [os.environ["MPIRUN"], "-n", "2", "sh", "-c", rank, "sh", NCAST, *line.split()],
            capture_output=True,
            timeout=60,
            check=False,
            text=True,
        )
        self.assertNotEqual(done.returncode, 0)
        self.assertIn("signal 9", done.stdout + done.stderr)
        self.assertTrue(files() == before)
