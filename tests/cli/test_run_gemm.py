import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from program import ProgramTest


class RunGemmTest(ProgramTest):
    def test_gemm_matches_numpy(self):
        a, b = self.random.integers(-8, 8, (2, 5, 40), np.int8)
        np.savez("in.npz", a=a, b=b)
        report = self.report("run gemm in.npz --transpose-b --store a=ap_int<4> -o c.npy")
        self.assertEqual((report["flops"], report["compute"], report["error"]), (2000, "int32", 0))
        np.testing.assert_array_equal(np.load("c.npy"), a.astype(int) @ b.T)

    def test_sums_that_float32_cannot_hold_are_still_exact(self):
        a, b = self.random.integers(-3000, 3000, (2, 50, 50), np.int16)
        np.savez("in.npz", a=a, b=b)
        self.assertEqual(self.report("run gemm in.npz")["error"], 0)

    def test_conv_matches_numpy(self):
        images, filters = self.random.normal(size=(8, 9)), self.random.normal(size=(2, 3, 3))
        np.savez("in.npz", images=images, filters=filters)
        self.run_ncast("run conv in.npz --stride 2,1 --padding 1 -o out.npy")
        windows = sliding_window_view(np.pad(images, 1), (3, 3))[::2]
        expected = np.einsum("yxpq,fpq->fyx", windows, filters)
        np.testing.assert_allclose(np.load("out.npy"), expected, atol=1e-12)

    def test_own_problems_report_what_narrow_storage_costs(self):
        for line in ("run gemm --size 20,1,64", "run conv --size 1,2,6,7,3"):
            with self.subTest(line):
                self.assertEqual(self.report(line)["error"], 0)
                self.assertTrue(1e-4 < self.report(f"{line} --store mxint8")["error"] < 0.05)
