"""PyTorch on the CPU."""

import numpy as np
import pytest

import narrowcast as nc

torch = pytest.importorskip("torch")

DTYPES = [
    "bool",
    "int8",
    "int64",
    "float16",
    "bfloat16",
    "float64",
    "complex64",
    "float8_e4m3fn",
    "float8_e5m2",
]


@pytest.mark.parametrize("name", DTYPES)
def test_tensors_go_in_and_come_out(name):
    dtype = getattr(torch, name)
    tensor = torch.arange(12.0).reshape(3, 4).to(dtype).T
    packed = nc.pack(tensor, "float16")
    out = packed.unpack(dtype, out=torch.zeros(3, 4, dtype=dtype).T)
    assert out.tolist() == tensor.tolist() == packed.unpack(dtype).tolist()


def test_parameters_and_lazy_views_have_their_true_values():
    assert nc.pack(torch.nn.Parameter(torch.ones(2)), "int8").unpack().tolist() == [1, 1]
    conjugate = torch.tensor([1 + 2j]).conj()
    assert nc.pack(conjugate, "float16").unpack().tolist() == [1 - 2j]
    assert nc.pack(conjugate.imag, "float16").unpack().tolist() == [-2]
    with pytest.raises(TypeError, match="out"):
        nc.pack([1], "int8").unpack(out=conjugate.imag)


class Samples:
    def __init__(self, packed):
        self.packed = packed

    def __len__(self):
        return len(self.packed)

    def __getitem__(self, index):
        return {"x": self.packed[index], "index": index}


@pytest.mark.filterwarnings("ignore:.*fork", "ignore:.*worker processes")
@pytest.mark.parametrize(("length", "scale"), [(7, "row"), (100_000, "row"), (100_000, "array")])
def test_batches_come_through_a_data_loader(length, scale, rng, tmp_path):
    nc.save(tmp_path / "a.ncast", {"x": nc.pack(rng.random((10, length)), "int8", scale=scale)})
    packed = nc.load(tmp_path / "a.ncast")["x"]
    pins = nc.gpu_count() > 0
    loader = torch.utils.data.DataLoader(
        Samples(packed), 4, shuffle=True, num_workers=2, collate_fn=nc.collate, pin_memory=pins
    )
    seen = []
    for batch in loader:
        assert np.array_equal(batch["x"], packed.unpack()[batch["index"].numpy()])
        assert np.array_equal(batch["x"], packed[batch["index"]])
        assert batch["x"].is_pinned() == pins
        seen += batch["index"].tolist()
    assert sorted(seen) == list(range(10))
