"""Finds the examples in README.md and docs/*.md."""

import re
import textwrap
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]

FENCE = re.compile(r"^( *)```(.*)\n((?:.*\n)*?)\1```$", re.MULTILINE)
COMMAND = re.compile(
    r"^(\$ )?(ncast(?!:) .*(?:(?<=\\)\n.*)*)\n((?(1)(?:(?!\$ ).*\n)*))", re.MULTILINE
)
PLACEHOLDER = re.compile(r"\[-|\b(SCHEMA|FILE|INPUT|DIR)\b")


@dataclass
class Block:
    page: Path
    line: int  # of its first line of text
    language: str
    text: str

    def commands(self):
        """Each ncast command line, with its output if a prompt says that one follows."""
        for prompt, command, output in COMMAND.findall(self.text):
            if not PLACEHOLDER.search(command):
                yield command, output.rstrip("\n") + "\n" if prompt else None

    def file_name(self):
        """A schema whose first line is a comment with a name goes into that file."""
        named = re.match(r"// (\w+\.proto)\b", self.text)
        return named[1] if named and self.language == "proto" else None


def blocks(page):
    """All but those whose fence says "skip" after the language."""
    text = page.read_text()
    for found in FENCE.finditer(text):
        language, *marks = found[2].split() or [""]
        if "skip" not in marks:
            line = text.count("\n", 0, found.start()) + 2
            yield Block(page, line, language, textwrap.dedent(found[3]))
