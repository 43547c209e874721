"""Runs the manual's examples, page by page, in a folder with the inputs that they name."""

import doctest
import importlib.util
import os
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

import narrowcast as nc
from examples import PAGES, ROOT, blocks

HERE = Path(__file__).parent
NCAST = Path(os.environ["NCAST"])
OPTIONAL_PACKAGES = ["torch", "jax", "cupy", "safetensors"]
# What differs between machines and runs.
VOLATILE = re.compile(r"(?<=cpu \().*(?=\))|[\d.]+(?= ms\b| Gbit/s)")
NEEDS_ANOTHER_COMPILER = re.compile(r"__global__|cuda::|#pragma HLS")


def shell(command, folder):
    path = f"{NCAST.parent}{os.pathsep}{os.environ['PATH']}"
    return subprocess.run(
        ["bash", "-o", "pipefail", "-c", command],
        check=False,
        cwd=folder,
        env=os.environ | {"PATH": path},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )


def check(command, folder):
    done = shell(command, folder)
    assert done.returncode == 0, f"{command}\n{done.stdout}"


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("inputs")
    for block in (block for page in PAGES for block in blocks(page) if block.file_name()):
        with (folder / block.file_name()).open("a") as file:
            file.write(block.text)
    shutil.copy(ROOT / "examples/terrain/terrain.proto", folder)
    shutil.copy(Path(os.environ["MATPLOTLIB_SAMPLES"], "jacksboro_fault_dem.npz"), folder)

    schema = nc.load_schema(folder / "tile.proto")
    (folder / "tile.pb").write_bytes(schema.encode("Tile", {"elevation": [1, 2]}))
    with nc.RecordWriter(folder / "tiles.ncast", schema, "Tile") as tiles:
        for zoom in range(8):
            tiles.write({"zoom": zoom})
    (folder / "soundings.csv").write_text("north,depth\n1.5,20.25\n")
    (folder / "hits.csv").write_text("energy,x,is_real\n5,0.25,true\n")
    weights = np.random.default_rng(0).normal(0, 0.02, (64, 96)).astype(np.float32)
    np.savez(folder / "layers.npz", **{"layer.0.weight": weights, "layer.0.bias": weights[0]})
    check(
        "ncast pack jacksboro_fault_dem.npz --field elevation --type 'ap_uint<11>' -o terrain.ncast"
        " && ncast pack layers.npz --type float32 -o layers.ncast"
        " && ncast unpack layers.ncast -o model.safetensors",
        folder,
    )
    return folder


def can_run(text):
    for package in OPTIONAL_PACKAGES:
        is_used = re.search(rf"\b(import|from) {package}\b|(?<!\.)\b{package}\.", text)
        if is_used and importlib.util.find_spec(package) is None:
            return False
    if re.search(r"""--device rtl|Device\(["']rtl""", text):  # it builds a model
        return "NARROWCAST_LARGE_TESTS" in os.environ
    return not re.search(r"""--device cuda|["']cuda|\.cuda\(""", text) or nc.gpu_count() > 0


def run_python(block, names):
    if not block.text.startswith(">>>"):
        code = compile("\n" * (block.line - 1) + block.text, block.page, "exec")
        return exec(code, names)  # noqa: S102
    test = doctest.DocTestParser().get_doctest(
        block.text, names, block.page.name, str(block.page), block.line - 1
    )
    runner = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS)
    assert runner.run(test, clear_globs=False).failed == 0
    names.update(test.globs)


def run_command(command, stated, folder):
    if stated is None:
        return check(command, folder)
    printed = shell(command, folder).stdout
    wanted = VOLATILE.sub("...", stated)
    assert doctest.OutputChecker().check_output(wanted, printed, doctest.ELLIPSIS), (
        f"$ {command}\nThe page says:\n{stated}It printed:\n{printed}"
    )


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_python_schemas_and_command_lines(page, inputs, tmp_path, monkeypatch):
    folder = shutil.copytree(inputs, tmp_path / "page")
    monkeypatch.chdir(folder)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    names = {"__name__": "__main__"}
    for block in blocks(page):
        if block.language in ("python", "pycon"):
            if can_run(block.text):
                run_python(block, names)
        elif block.language == "proto" and re.search("^syntax", block.text, re.MULTILINE):
            nc.parse_schema(block.text)
        else:
            for command, stated in block.commands():
                if can_run(command):
                    run_command(command, stated, folder)


def test_cpp_compiles(inputs, tmp_path):
    """A page is one function, and each of its blocks a scope within the one before."""
    includes, functions = [f'#include "{HERE / "context.h"}"'], []
    include = re.compile("^#include.*", re.MULTILINE)
    for page in PAGES:
        body = []
        for block in blocks(page):
            if block.language == "cpp" and not NEEDS_ANOTHER_COMPILER.search(block.text):
                includes += include.findall(block.text)
                body.append(f'{{\n#line {block.line} "{page}"\n{include.sub("", block.text)}')
        functions.append(f"void page{len(functions)}() {{{''.join(body)}{'}' * len(body)}}}")
    (tmp_path / "pages.cc").write_text("\n".join([*includes, "namespace docs {", *functions, "}"]))
    check(f"ncast compile tile.proto samples.proto --cpp {tmp_path}", inputs)
    check(f"$CXX -std=c++20 -fsyntax-only -I '{ROOT / 'src'}' -I . pages.cc", tmp_path)
