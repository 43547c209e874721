"""Input past each limit that the manual states is refused at once, in little memory."""

import json
import os
import resource
import struct
from pathlib import Path

import numpy as np
from ncast_format import MIB, Writer, checksum, field, integer_format, varint
from program import ProgramTest

GIB = 1 << 30
INT8 = integer_format(8, signed=True)


def tight():
    resource.setrlimit(resource.RLIMIT_AS, (GIB, GIB))
    resource.setrlimit(resource.RLIMIT_CPU, (1, 1))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))


def sparse(name, start, size):
    Path(name).write_bytes(start)
    os.truncate(name, size)


def npy_head(shape):
    header = f"{{'descr': '|i1', 'fortran_order': False, 'shape': {shape}}}".encode()
    return b"\x93NUMPY\x01\x00" + struct.pack("<H", len(header)) + header


class LimitTest(ProgramTest):
    def setUp(self):
        self.skip_if_sanitized()
        super().setUp()

    def too_much(self, line, phrase):
        with self.subTest(line=line, phrase=phrase):
            done = self.run_ncast(line, None, preexec_fn=tight)
            self.assertIn(done.returncode, [1, 2], done.stderr)
            self.assertIn(phrase, done.stderr)

    def schema(self, text):
        Path("m.proto").write_text(f'syntax = "proto3"; {text}')

    def test_a_message_of_2_gib(self):
        self.schema("message M { repeated int8 x = 1; }")
        sparse("x.pb", b"\x0a" + varint(2 * GIB - 6), 2 * GIB)
        for command in ["inspect", "unpack -o y.json", "send --device cpu"]:
            self.too_much(f"{command} x.pb --schema m.proto", "2 GiB")
        self.too_much("inspect x.pb", "2 GiB")
        self.assertIn("2 GiB", self.run_ncast("inspect x.pb --schema m.proto", 1).stderr)
        head = b"RECD" + struct.pack("<II", 2 * GIB, 0)
        head += struct.pack("<I", checksum(head, 16) & 0xFFFFFFFF)
        Path("x.ncast").write_bytes(Writer().bytes + head)
        self.too_much("inspect x.ncast", "cut off")
        sparse("x.npy", npy_head((400 * MIB,)), len(npy_head((400 * MIB,))) + 400 * MIB)
        self.too_much("pack x.npy --type ap_int<64> -o y.pb", "2 GiB")

    def test_nesting(self):
        self.schema("message M { M m = 1; }")
        message = b""
        for _ in range(5000):
            message = field(1, message)
        Path("x.pb").write_bytes(message)
        self.too_much("inspect x.pb --schema m.proto", "100")
        Path("x.pb").write_bytes(b"\x13" * MIB)  # groups that it does not know
        self.too_much("inspect x.pb --schema m.proto", "100")
        Path("x.json").write_text('{"m":' * MIB)
        self.too_much("pack x.json --schema m.proto -o y.pb", "400")

    def test_schemas(self):
        sparse("long.proto", b"", 8 * GIB)
        self.too_much("compile long.proto", "16 MiB")
        self.too_much("compile /dev/zero", "16 MiB")
        for i in range(103):
            Path(f"{i}.proto").write_text(f'syntax = "proto3"; import "{i + 1}.proto";')
        self.too_much("compile 0.proto", "100 deep")
        members = "".join(f"ap_int<64> f{i} = {i + 1};" for i in range(17))
        for text, phrase in [
            ("message M {" * 100_000, "100 deep"),
            (
                f"message R {{ {members} }} message M {{ repeated R r = 1 [encoding = DENSE]; }}",
                "1024",
            ),
            ("message M { repeated int8 x = 1 [depth = 131072]; }", "65536"),
        ]:
            self.schema(text)
            self.too_much("compile m.proto", phrase)

    def test_types(self):
        for name, phrase in [
            ("ap_int<65>", "64"),
            ("ap_fixed<65,1>", "64"),
            ("floatx<12,3>", "11"),
            ("floatx<5,53>", "52"),
            ("posit<33,2>", "32"),
            ("posit<16,6>", "5"),
        ]:
            self.too_much(f"type {name}", phrase)

    def test_shapes(self):
        Path("x.raw").write_bytes(b"0")
        for shape, phrase in [((1,) * 33, "32 axes"), ((2**29, 2**28), "2^56")]:
            Path("x.npy").write_bytes(npy_head(shape) + b"\0")
            self.too_much("pack x.npy --type int8 -o y.ncast", phrase)
            extents = ",".join(map(str, shape))
            self.too_much(f"pack x.raw --dtype int8 --shape {extents} --type int8 -o y.pb", phrase)
            header = json.dumps({"a": {"dtype": "I8", "shape": shape, "data_offsets": [0, 1]}})
            Path("x.safetensors").write_bytes(
                struct.pack("<Q", len(header)) + header.encode() + b"0"
            )
            self.too_much("suggest x.safetensors", phrase)
            Path("x.ncast").write_bytes(Writer().array(b"a", INT8, shape, b"\0").finish())
            self.too_much("inspect x.ncast", phrase)
            piece = field(1, INT8) + field(2, 1) + b"".join(field(3, n) for n in shape)
            Path("x.pb").write_bytes(field(1, piece + field(7, b"\0")))
            self.too_much("inspect x.pb", phrase)

    def test_descriptions(self):
        sparse("x.safetensors", struct.pack("<Q", 200_000_000) + b"{", 200_000_008)
        self.too_much("pack x.safetensors --type int8 -o y.ncast", "100 MB")
        sparse("x.json", b"{", 8 * GIB)
        self.too_much("board x.json", str(MIB))
        self.too_much("route x.json", "at most")
        self.too_much("route torus:100000x100000", "1024")

    def test_hardware(self):
        self.schema("message M { repeated int8 x = 1; }")
        self.too_much("compile m.proto --rtl out --cluster 65", "64")
        self.too_much("compile m.proto --rtl out --bus-bits 2048", "1024")
        fields = "".join(f"int32 f{i} = {i + 1};" for i in range(513))
        self.schema(f"message M {{ {fields} }}")
        self.too_much("compile m.proto --rtl out", "512")
        levels = "".join(f"message M{i} {{ M{i + 1} a = 1; M{i + 1} b = 2; }}" for i in range(60))
        self.schema(levels + "message M60 { int32 x = 1; }")
        self.too_much("compile m.proto --rtl out --input M0", "512")
        self.schema("message M { repeated ap_int<63> x = 1 [lanes = 1024]; }")
        self.too_much("compile m.proto --rtl out", "lanes")

    def test_kernels(self):
        np.savez("x.npz", u=np.zeros((1, 17, 17, 17)), g=np.zeros((1, 17, 17, 17, 6)), d=np.eye(17))
        for line, phrase in [
            ("ax x.npz", "16"),
            ("advect --size 4 --ranks 1025", "1024"),
            ("advect --size 4 --device flow --units 65", "64"),
            ("advect --size 100000", "memory"),
            ("advect --size 10000000", "2^56"),
            ("heston --steps 1000001", "1000000"),
            (f"heston --paths {2**48 + 1}", str(2**48)),
            ("heston --spot " + ",".join("1" * 17), "16"),
        ]:
            self.too_much(f"run {line}", phrase)
