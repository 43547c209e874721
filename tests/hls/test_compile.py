"""ncast compile --hls: the files that it writes, and what it refuses."""

import os
import re
import shutil
import subprocess
import unittest
from pathlib import Path

from program import ProgramTest

HERE = Path(__file__).resolve().parent
AP_TYPES = Path(os.environ.get("AP_TYPES", ""))
PROBE = f"compile {HERE}/probe.proto --input Question --output Answer --bus-bits 32"

AWKWARD = """syntax = "proto2";
package signal.class;
import "google/protobuf/timestamp.proto";

/* #error not code
#error nor this */
message int {
  required int32 class = 1;  // ends in a backslash \\
  required int32 class_ = 2;  // a carriage return\r#error is no end of the comment
  required ap_int<3> ap_int = 3;  // ends in a trigraph ??/
  required bool INLINE = 4;
  required ap_fixed<4,2,AP_RND> AP_RND = 5;
  required google.protobuf.Timestamp record = 6;
}

message Top {
  repeated int delete = 1 [encoding = DENSE, lanes = 1];
  optional int32 a_ = 2;
  optional int32 a = 3;
  optional int32 A = 4;
  optional int32 b__c = 5;
  optional int32 _ = 6;
  repeated uint8 Top = 7 [lanes = 1];
  repeated uint8 nc_hls = 8 [lanes = 1];
  repeated uint8 sparse = 9 [lanes = 1, encoding = VARINT];
}
"""


def write_schema(fields):
    Path("one.proto").write_text(f'syntax = "proto3";\nmessage One {{ {fields} }}\n')


def text_of(name):
    return Path("out", name).read_text()


class Compile(ProgramTest):
    def check(self, *command):
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        self.assertEqual((done.returncode, done.stderr), (0, ""))

    def check_cpp(self, source):
        if not (AP_TYPES / "ap_int.h").exists():
            self.skipTest("no ap_int.h in NARROWCAST_AP_TYPES")
        Path("test.cc").write_text(source)
        flags = ["-std=c++14", "-Wall", "-Wextra", "-Wno-unknown-pragmas", "-Wno-trigraphs"]
        folders = ["-Iout", f"-I{HERE}/stand_ins", f"-isystem{AP_TYPES}"]
        self.check(os.environ.get("CXX", "c++"), "-fsyntax-only", *flags, *folders, "test.cc")

    def compile_awkward(self):
        Path("awkward.proto").write_bytes(AWKWARD.encode())
        self.run_ncast("compile awkward.proto --input Top --hls out")

    def test_output_is_as_the_reference(self):
        self.run_ncast(f"{PROBE} --hls out")
        names = ["hit.nc_hls.h", "probe.nc_hls.h", "narrowcast_ports.h", "kernel.cc"]
        self.maxDiff = None
        self.assertEqual("\n".join(map(text_of, names)), (HERE / "probe.txt").read_text())

    @unittest.skipUnless(shutil.which("verilator"), "no Verilator")
    def test_wrapper_passes_lint(self):
        self.run_ncast(f"{PROBE} --hls out")
        kernel = HERE / "stand_ins/narrowcast_hls_kernel.sv"
        self.check("verilator", "--lint-only", "-Wall", "out/narrowcast_accelerator.sv", kernel)

    def test_a_later_run_keeps_the_kernel(self):
        write_schema("int32 old = 1;")
        self.run_ncast("compile one.proto --hls out")
        Path("out/kernel.cc").write_text("mine")
        write_schema("int32 new = 1;")
        self.run_ncast("compile one.proto --hls out")
        self.assertEqual(text_of("kernel.cc"), "mine")
        self.assertIn("in_new", text_of("narrowcast_ports.h"))

    def test_without_an_input_there_are_only_dense_functions(self):
        write_schema("repeated ap_int<3> marks = 1 [memory = RAM]; One again = 2;")
        for schemas in [f"{HERE}/probe.proto", f"{HERE}/probe.proto one.proto"]:
            self.run_ncast(f"compile {schemas} --hls out")
            self.assertEqual({path.suffix for path in Path("out").iterdir()}, {".h"})
        for alias in ["using weights", "using products"]:
            self.assertIn(alias, text_of("probe.nc_hls.h"))
        self.assertIn("using marks", text_of("one.nc_hls.h"))

    def test_refusals_name_the_field_and_write_nothing(self):
        line = "compile one.proto --hls out"
        write_schema("repeated ap_int<3> marks = 1 [memory = RAM];")
        self.refuse(line, "marks", "memory = RAM")
        write_schema("repeated ap_int<64> wide = 1 [lanes = 65];")
        self.refuse(line, "wide", "4096", "lanes")
        self.refuse(f"{line} --loopback", "no kernel", status=2)
        self.refuse(f"{line} {HERE}/probe.proto --input One", "one schema", status=2)
        self.assertFalse(Path("out").exists())

    def test_ports_have_names_that_vhdl_keeps(self):
        self.compile_awkward()
        wrapper = text_of("narrowcast_accelerator.sv")
        ports = dict(re.findall(r"\.(\w+)_TVALID\((\w+)_tvalid\)", wrapper))
        self.assertEqual(list(ports), re.findall(r"axis port=(\w+)", text_of("kernel.cc")))
        self.assertEqual(len({name.lower() for name in ports}), 18)
        self.assertFalse([name for name in ports if "__" in name or name.endswith("_")])
        self.assertEqual(
            [ports[p] for p in ["in_a", "in_A_3", "in_a_2"]], ["in_a", "in_A", "in_a_"]
        )

    def test_keywords_are_renamed_and_comments_stay_text(self):
        self.compile_awkward()
        header = Path("out/awkward.nc_hls.h").read_bytes().decode()
        for words in ["struct int_ {", " class__;", " class_;", "using delete_ ="]:
            self.assertIn(words, header)
        self.assertNotIn("sparse", header)
        self.assertEqual(header.count("#error"), 3)
        self.assertNotRegex(header, r"(?m)^\s*#error|\r|\\$|\?\?/$")

    def test_awkward_names_compile(self):
        self.compile_awkward()
        self.check_cpp(
            '#include "kernel.cc"\n'
            "signal_::class_::nc_dense::Top::delete_::Value first(nc_ports::in_delete beat) {\n"
            "  return beat.get(0);\n}\n"
        )

    def test_the_manuals_examples_compile(self):
        manual = (HERE / "../../docs/hls.md").read_text()
        Path("clip.proto").write_text(re.search(r"```proto\n(.*?)```", manual, re.DOTALL)[1])
        self.run_ncast("compile clip.proto --hls out --bus-bits 64")
        examples = re.findall(r"```cpp\n(.*?)```", manual, re.DOTALL)
        self.assertEqual(len(examples), 2)
        self.check_cpp("".join(examples))
