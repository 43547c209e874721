"""Names, comments, defaults and paths stay text, wherever they are written."""

import json
import re
import shutil
import struct
import subprocess
import unittest
from pathlib import Path
from xml.etree import ElementTree

from program import ProgramTest

BREAKS = ["\r", "\x0b", "\x0c", "\x1b[31m", "\x85", "\x9b31m", "\u2028", "\u2029", "\u202e"]
ESCAPES = [*BREAKS, "*/", '"', "\\", "??/", "`", "$(", "{", "]]>", "<b>", "-->"]
STEERS = re.compile("[\0-\x09\x0b-\x1f\x7f-\x9f\u2028-\u202e]")
NAME = "".join(f"{escape}MARKER" for escape in ESCAPES)


class TextTest(ProgramTest):
    def assert_is_calm(self, text):
        self.assertIsNone(STEERS.search(text), text)

    @unittest.skipUnless(shutil.which("cpp"), "no preprocessor")
    def test_a_schemas_text_is_in_a_comment_or_a_string_of_cpp_cuda_and_hls(self):
        comments = "".join(f"// {escape}MARKER\n" for escape in ESCAPES)
        literal = "".join(f"\\{byte:03o}" for byte in (NAME + "\n\0").encode())
        fields = "".join(
            f"// MARKER{end}\noptional int32 kept{i} = {i + 10};\n"
            for i, end in enumerate(["\\", "\\ \t", "??/", "\\\u2028"])
        )
        Path("a??'.proto").write_text(
            f"""syntax = "proto2";
            {comments} message Hit {{ {comments} required ap_int</* " */ 5> x = 1; }}
            message M {{ {comments} repeated Hit hits = 1 [encoding = DENSE];
              optional string s = 2 [default = "{literal}", json_name = "{literal[:-4]}"];
              {fields} }}"""
        )
        self.run_ncast("compile a??'.proto --cpp out --cuda out --hls out --proto out")
        headers = list(Path("out").glob("a*h"))
        self.assertEqual(len(headers), 3)
        for header in headers:
            text = header.read_bytes().decode()
            self.assert_is_calm(text)
            text = re.sub(r"(?m)^#include.*", "", text)
            code = subprocess.check_output(
                ["cpp", "-w", "-xc++", "-trigraphs"], input=text.encode()
            )
            code = re.sub(r'"[^"\n]*"', "", code.decode())
            self.assertNotIn("MARKER", code)
            if header.name.endswith(".nc.h"):
                self.assertEqual(len(set(re.findall(r"int32_t> kept\d", code))), 4)

        self.run_ncast("compile out/a??'.proto --cpp again")
        self.assertEqual(Path("again/a??'.nc.h").read_text(), Path("out/a??'.nc.h").read_text())

    def test_no_comment_of_systemverilog_is_a_pragma(self):
        words = ["verilator", "verilator_lint_off", "synthesis", "synopsys", "pragma"]
        fields = "".join(
            f'// {word} `MARKER\nrepeated int8 {word} = {i + 1} [json_name = "`MARKER{i}"];\n'
            for i, word in enumerate(words)
        )
        Path("MARKER.proto").write_text(f'syntax = "proto3"; message verilator {{ {fields} }}')
        self.run_ncast("compile MARKER.proto --rtl rtl --loopback")
        self.run_ncast("compile MARKER.proto --hls hls")
        generated = [*Path().glob("*/narrowcast_*.sv"), *Path().glob("*/*.tcl")]
        self.assertEqual(len(generated), 6)
        for path in generated:
            self.assertNotIn("MARKER", path.read_text())
            pragma = rf"//\s*({'|'.join(words)})(?! lint_o)"
            self.assertIsNone(re.search(pragma, path.read_text()), path)

    def test_an_import_cannot_add_a_recipe_to_the_make_rule(self):
        for name in ["a;MARKER.proto", "a!=MARKER.proto"]:
            Path(name).write_text('syntax = "proto3";')
            Path("m.proto").write_text(f'syntax = "proto3"; import "{name}";')
            self.refuse("compile m.proto --cpp . --depfile m.d", name, "make rule")

    def test_names_do_not_steer_the_terminal(self):
        header = json.dumps({NAME: {"dtype": "F64", "shape": [2], "data_offsets": [0, 16]}})
        tensors = struct.pack("<Q", len(header)) + header.encode() + struct.pack("<2d", 1e-9, 2e-9)
        Path("x.safetensors").write_bytes(tensors)
        short = "\x9b31m\u202e<b>]]>MARKER"  # boards and topologies refuse a line break
        Path("x.csv").write_text('"{}",b\n1,2\n'.format(NAME.replace('"', '""')))
        net = {"fpgas": {f"{short}:0": short, "z:0": "p"}, "connections": {}}
        net["connections"][f"{short}:0:ch0"] = "z:0:ch3"
        Path("net.json").write_text(json.dumps(net))
        board = json.loads(self.run_ncast("board u280 --json").stdout)
        Path("b.json").write_text(json.dumps({**board, "name": short, "title": short}))
        for line, status in [
            ("pack x.safetensors --type ap_fixed<8,4> -o x.ncast", 0),
            ("pack x.safetensors --type int8 -o y.ncast", 1),
            ("pack x.safetensors --type float32 -o \x1b[31mMARKER.ncast", 0),
            ("pack x.csv --type int8 -o y.ncast", 0),
            ("inspect x.ncast", 0),
            ("inspect x.ncast --json", 0),
            ("unpack x.ncast --field other -o y.npy", 1),
            ("unpack x.ncast -o - --to json", 0),
            ("suggest x.safetensors", 0),
            ("suggest x.csv --json", 0),
            ("suggest x.safetensors -o x.proto --report -", 0),
            ("route net.json --draw -", 0),
            ("board b.json", 0),
            ("run advect --size 4 --device flow --board b.json --trace trace.json", 0),
        ]:
            with self.subTest(line):
                done = self.run_ncast(line, status)
                shown = done.stdout.decode() + done.stderr
                self.assertIn("MARKER", shown)
                self.assert_is_calm(shown)
                if "--draw" in line:
                    tags = {node.tag for node in ElementTree.fromstring(done.stdout).iter()}
                    self.assertFalse([tag for tag in tags if tag.endswith("}b")])
        self.assertEqual(list(self.unpack_json("x.ncast")), [NAME])
        self.assertIn("traceEvents", json.loads(Path("trace.json").read_text()))
