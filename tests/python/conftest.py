import os
import shutil
import subprocess

import numpy as np
import pytest


@pytest.fixture
def rng():
    return np.random.default_rng(7)


@pytest.fixture
def ncast():
    """Runs the program and returns what it printed."""
    program = os.environ.get("NCAST") or shutil.which("ncast") or pytest.skip("no ncast")

    def run(*words):
        done = subprocess.run(
            [program, *map(str, words)], check=False, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    return run
