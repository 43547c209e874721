"""A second writer of .ncast files, from docs/file-format.md alone.

It checks the specification, and makes files whose checksums are right but whose contents are not.
"""

import ctypes
import struct

_xxh3 = ctypes.CDLL("libxxhash.so.0").XXH3_64bits_withSeed
_xxh3.argtypes = [ctypes.c_char_p, ctypes.c_size_t, ctypes.c_uint64]
_xxh3.restype = ctypes.c_uint64

MIB = 1 << 20


def checksum(data, offset):
    return _xxh3(bytes(data), len(data), offset)


def varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def field(number, value):
    if isinstance(value, int):
        return varint(number << 3) + varint(value)
    return varint(number << 3 | 2) + varint(len(value)) + value


def integer_format(width, signed):
    return (2 if signed else 1) | (width - 1) << 3


class Writer:
    def __init__(self, version=1):
        self.bytes = b"\x89NCAST\r\n" + struct.pack("<Q", version)
        self.arrays = 0

    def frame(self, kind, body):
        at = len(self.bytes)
        head = kind + struct.pack("<II", len(body), checksum(body, at + 16) & 0xFFFFFFFF)
        self.bytes += head + struct.pack("<I", checksum(head, at) & 0xFFFFFFFF) + body
        return self

    def array(self, name, format_id, shape, payload, varints=False, spelling=b"", dtype=b""):
        header = field(1, name) + field(3, format_id) + b"".join(field(4, n) for n in shape)
        header += (field(6, 1) if varints else b"") + field(7, len(payload))
        self.frame(b"ARRY", header + (field(8, spelling) if spelling else b""))
        self.bytes += bytes(-len(self.bytes) % 64)
        self.payload_offset = at = len(self.bytes)
        self.bytes += payload
        sums = b"".join(
            struct.pack("<Q", checksum(payload[i : i + MIB], at + i))
            for i in range(0, len(payload), MIB)
        )
        self.arrays += 1
        return self.frame(b"SUMS", field(1, sums) + (field(2, dtype) if dtype else b""))

    def finish(self):
        return self.frame(b"DONE", struct.pack("<QQ", 0, self.arrays)).bytes
