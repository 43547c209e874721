from program import ProgramTest


class TypeTest(ProgramTest):
    def test_range_step_and_codes(self):
        report = self.report("type ap_fixed<16,1> 0.5 -0.25")
        self.assertEqual((report["min"], report["step"]), (-1, 2**-15))
        self.assertEqual(report["max"], 1 - 2**-15)
        self.assertEqual([value["hex"] for value in report["values"]], ["0x4000", "0xe000"])

    def test_text_shows_code_value_and_error(self):
        text = self.run_ncast("type ap_fixed<12,4> 0.1").stdout.decode()
        self.assertIn("-8 to 7.99609375", text)
        self.assertEqual(
            text.splitlines()[-1].split(),
            ["0.1", "0x019", "000000011001", "0.09765625", "-0.00234"],
        )

    def test_fp8_overflow_follows_the_choice(self):
        line = "type float8_e4m3fn 464 465 1000"
        self.refuse(line, "index 1", "465")
        for overflow, codes in [("native", [0x7E, 0x7F, 0x7F]), ("saturate", [0x7E] * 3)]:
            values = self.report(f"{line} --overflow {overflow}")["values"]
            self.assertEqual([value["code"] for value in values], codes)

    def test_64_bit_integers_are_exact(self):
        value = self.report(f"type ap_uint<64> {2**64 - 1}")["values"][0]
        self.assertEqual((value["decoded"], value["error"]), (2**64 - 1, 0))

    def test_mx_values_share_a_scale(self):
        report = self.report("type mxfp4 96 1 -20")
        self.assertEqual(report["scales"], [16])
        self.assertEqual([value["decoded"] for value in report["values"]], [96, 0, -16])

    def test_bad_usage_exits_with_2(self):
        for line in [
            "",
            "frobnicate",
            "type",
            "type ap_int<65>",
            "type ap_int<5> five",
            "pack x.npy -o x.ncast",
            "pack x.npy --type int8",
            "pack x.npy --type int8 --schema s.proto -o x.ncast",
            "pack x.npy --type int8 -o x.npy",
            "pack x.npy --type int8 --scale row --block 4 -o x.ncast",
            "pack x.npy --type int8 --block 0 -o x.ncast",
            "pack x.npy --type mxfp4 --scale row -o x.ncast",
            "pack x.npy --type int8 --threads -1 -o x.ncast",
            "pack x.npy --type int8 --max-error -1 -o x.ncast",
            "pack x.raw --type int8 --dtype int9 -o x.ncast",
            "pack x.raw --type int8 --dtype int8 --shape 2,,3 -o x.ncast",
            "unpack x.ncast -o x.xlsx",
        ]:
            with self.subTest(line):
                self.refuse(line, status=2)

    def test_a_c_style_name_gets_a_hint(self):
        self.refuse("type uint12", "ap_uint<12>", status=2)
