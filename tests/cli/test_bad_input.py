import io
import struct
import zipfile
from pathlib import Path

import numpy as np
from ncast_format import MIB, Writer, field, integer_format
from program import ProgramTest

INT4 = integer_format(4, signed=True)
UINT9 = integer_format(9, signed=False)


def npy_bytes(array):
    file = io.BytesIO()
    np.save(file, array)
    return file.getvalue()


def npy_with_header(header, data=b""):
    return b"\x93NUMPY\x01\x00" + struct.pack("<H", len(header)) + header.encode() + data


class BadArrayFileTest(ProgramTest):
    def refuse_file(self, name, data, *phrases, options=""):
        Path(name).write_bytes(data)
        self.refuse(f"pack {name} --type int8 -o x.ncast {options}", name, *phrases)

    def test_npy(self):
        good = npy_bytes(np.arange(4, dtype="i2"))
        header = "{'descr': '<i2', 'fortran_order': False, 'shape': %s}"
        for data, *phrases in [
            (b"", "not a .npy"),
            (good[:40], "byte 40", "cut off"),
            (good[:-1], "byte 135", "takes 8 bytes"),
            (good + good, "byte 136", "more follows"),
            (good[:6] + b"\x04" + good[7:], "version 4"),
            (npy_bytes(np.array([{}], dtype=object)), "pickled"),
            (npy_bytes(np.zeros(1, "i2,3f4")), "f1", "a shape of its own"),
            (npy_bytes(np.zeros(1, "M8[s]")), "M8[s]"),
            (npy_with_header(header % "(-1,)"), "length of an axis"),
            (npy_with_header(header % f"({2**50},)"), "cut off"),
            (npy_with_header(header % f"({2**40}, {2**40})"), "2^56"),
            (npy_with_header(header % ((1,) * 33,), b"00"), "32 axes"),
            (npy_with_header("{'descr': '<i2'}"), "keys"),
        ]:
            with self.subTest(phrases):
                self.refuse_file("x.npy", data, *phrases)

    def test_pickles_are_refused_wherever_they_lie(self):
        self.refuse_file("x.npy", npy_bytes(np.zeros(1, "i2,O")), "field f1", "pickled")
        archive = io.BytesIO()
        np.savez(archive, a=np.array([{}], dtype=object))
        self.refuse_file("x.npz", archive.getvalue(), "field a", "pickled")

    def test_npz(self):
        def archive(member, method=zipfile.ZIP_DEFLATED):
            file = io.BytesIO()
            with zipfile.ZipFile(file, "w", method) as out:
                out.writestr("a.npy", member)
            return file.getvalue()

        member = npy_bytes(np.full(100, 7, "i1"))
        stored = archive(member, zipfile.ZIP_STORED)
        bomb = archive(member + bytes(8 * MIB))
        lying = bomb.replace(struct.pack("<I", len(member) + 8 * MIB), struct.pack("<I", 228))
        self.refuse_file("x.npz", stored[:-30], "cut off")
        self.refuse_file("x.npz", stored.replace(b"\7\7\7", b"\7\6\7", 1), "field a", "damaged")
        self.refuse_file("x.npz", bomb, "field a", "declares 228 bytes")
        self.refuse_file("x.npz", lying, "field a", "inflates past its declared 228 bytes")

    def test_raw(self):
        self.refuse_file("x.dat", bytes(7), "--dtype")
        self.refuse_file("x.dat", bytes(7), "byte 6", options="--dtype int16")
        self.refuse_file("x.dat", bytes(8), "4 values", options="--dtype int16 --shape 3,2")

    def test_no_file(self):
        self.refuse("pack x.npy --type int8 -o x.ncast", "x.npy", "No such file")
        self.refuse("inspect .", "directory")


class BadPackedFileTest(ProgramTest):
    def refuse_file(self, name, data, *phrases):
        Path(name).write_bytes(data)
        for line in [f"unpack {name} -o y.npz", f"unpack {name} -o y.json", f"inspect {name}"]:
            self.refuse(line, name, *phrases)

    def test_bad_varints_are_placed(self):
        before = b"\1" * 700_000  # more than one range
        for payload, count, phrase in [
            (b"\x80", 1, "cut off"),
            (b"\x80" * 10 + b"\0", 1, "10 bytes"),
            (b"\x80\x04", 1, "ap_uint<9>"),
            (b"\1", 0, ""),
        ]:
            with self.subTest(payload=payload):
                count += len(before)
                file = Writer().array(b"a", UINT9, [count], before + payload, varints=True)
                place = f"byte {file.payload_offset + len(before)}"
                self.refuse_file("x.ncast", file.finish(), "field a", place, phrase)
                message = field(1, field(1, UINT9) + field(2, count) + field(8, before + payload))
                place = f"byte {len(message) - len(payload)}"
                self.refuse_file("x.pb", message, "field field_1", place, phrase)

    def test_a_count_that_the_payload_does_not_fill(self):
        file = Writer().array(b"a", INT4, [9], bytes(4)).finish()
        self.refuse_file("x.ncast", file, "field a, byte 32", "5 bytes")
        file = Writer().array(b"a", INT4, [2**50], b"\0", varints=True).finish()
        self.refuse_file("x.ncast", file, "field a, byte 32")
        message = field(1, field(1, INT4) + field(2, 9) + field(7, bytes(4)))
        self.refuse_file("x.pb", message, "field field_1, byte 0", "5 bytes")

    def test_damage_is_placed_by_its_mib(self):
        file = Writer().array(b"a", INT4, [6 * MIB], bytes(3 * MIB))
        damaged = bytearray(file.finish())
        damaged[file.payload_offset + 2 * MIB + 5] = 1
        place = f"field a, byte {file.payload_offset + 2 * MIB}"
        self.refuse_file("x.ncast", damaged, place, "checksum")
        self.run_ncast("inspect x.ncast --no-verify")

    def test_what_is_not_packed(self):
        self.refuse_file("x.json", b'{"name": 1}', "neither a .ncast file nor")
        self.refuse("unpack - -o y.npz", "empty", input=b"")

    def test_a_cut_off_file(self):
        file = Writer().array(b"a", INT4, [2], b"\x21").array(b"b", INT4, [200], bytes(100))
        cut = file.payload_offset + 50
        self.refuse_file("x.ncast", file.bytes[:cut], f"field b, byte {cut}", "cut off")
        self.run_ncast("unpack x.ncast --recover -o y.npy")
        self.assert_same(np.load("y.npy"), np.array([1, 2], "i1"))

    def test_what_a_later_version_might_write(self):
        self.refuse_file("x.ncast", Writer(version=2).finish(), "version 2")
        self.refuse_file("x.ncast", Writer().frame(b"NEWS", b"").finish(), "byte 16", "unknown")
        self.refuse_file("x.ncast", Writer().array(b"a", 7, [0], b"").finish(), "format 7")
        file = Writer().frame(b"note", b"skipped").array(b"a", INT4, [1], b"\3", dtype=b"int4")
        Path("x.ncast").write_bytes(file.finish())
        self.run_ncast("unpack x.ncast -o y.npy")
        self.assert_same(np.load("y.npy"), np.array([3], "i1"))

    def test_totals_and_names_are_checked(self):
        self.refuse_file("x.ncast", Writer().finish() * 2, "byte 48", "more follows")
        self.refuse_file("x.ncast", Writer().frame(b"DONE", b"\1" * 16).bytes, "end mark")
        twice = Writer().array(b"a", INT4, [0], b"").array(b"a", INT4, [0], b"").finish()
        self.refuse_file("x.ncast", twice, "field a", "repeats a name")
