"""Runs benchmarks, and puts what each prints into its block of docs/performance.md.

Without names it runs all that the page has. One that fails, or needs a GPU that is not here, keeps
its block.
"""

import datetime
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[1]
PAGE = ROOT / "docs/performance.md"
BLOCK = re.compile(r"^```text skip\n\$ \./dev bench (\S+).*\n(?:.*\n)*?```$", re.MULTILINE)


def needs_gpu(name: str) -> bool:
    return name.endswith("cuda") or name == "link"


def machine(name: str) -> str:
    model = re.search(r"^model name\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    parts = [model[1] if model else os.uname().machine, f"{len(os.sched_getaffinity(0))} cores"]
    if needs_gpu(name):
        query = ["nvidia-smi", "--id=0", "--query-gpu=name", "--format=csv,noheader"]
        parts.insert(0, subprocess.check_output(query, text=True).strip())
    return ", ".join(parts)


def write_block(name: str, where: str, output: str) -> None:
    lines = "\n".join(line.rstrip() for line in output.strip("\n").splitlines())
    block = (
        f"```text skip\n$ ./dev bench {name}    # {where}, {datetime.date.today()}\n{lines}\n```"
    )
    PAGE.write_text(BLOCK.sub(lambda old: block if old[1] == name else old[0], PAGE.read_text()))


def main(names: list[str]) -> int:
    known = BLOCK.findall(PAGE.read_text())
    if unknown := set(names) - set(known):
        sys.exit(f"{PAGE.name} has no block for {unknown.pop()}, only for {', '.join(known)}")
    failed = []
    for name in names or known:
        if needs_gpu(name) and not shutil.which("nvidia-smi"):
            print(f"== {name} needs a GPU, and keeps its figures", flush=True)
            continue
        print(f"== {name}", flush=True)
        command = [str(ROOT / "dev"), "bench", name]
        run = subprocess.run(command, check=False, stdout=subprocess.PIPE, text=True)
        print(run.stdout, flush=True)
        if run.returncode == 0:
            write_block(name, machine(name), run.stdout)
        else:
            failed.append(name)
    if failed:
        print(f"These failed, and keep their figures: {', '.join(failed)}", file=sys.stderr)
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
