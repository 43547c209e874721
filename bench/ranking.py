"""Markdown tables for the sweeps' summaries."""

from collections.abc import Iterable, Sequence


def print_table(titles: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    print(f"| {' | '.join(titles)} |\n{'|---' * len(titles)}|")
    for row in rows:
        print(f"| {' | '.join(row)} |")
    print(flush=True)


class Ranking:
    """Our times as multiples of something else's."""

    LEAST_JUDGED = 100_000  # values; fewer show the fixed cost

    def __init__(self, title: str, bound: float) -> None:
        self.title, self.bound = title, bound
        self.judged: list[tuple[float, list[str]]] = []
        self.small: list[tuple[float, list[str]]] = []

    def add(self, case: str, count: int, job: str, ours: float, theirs: float) -> None:
        row = [case, f"{count:,}", job, f"{ours / count * 1e9:.2f}", f"{ours / theirs:.2f}"]
        (self.judged if count >= self.LEAST_JUDGED else self.small).append((ours / theirs, row))

    def print(self, lists_all: bool) -> None:
        beyond = sum(ratio > self.bound for ratio, _ in self.judged)
        print(
            f"**{self.title}.** From {self.LEAST_JUDGED:,} values, {beyond} of {len(self.judged)} "
            f"cases take over {self.bound} times as long.\n"
        )
        worst = sorted(self.judged)[: -max(3, min(beyond, 8)) - 1 : -1] + sorted(self.small)[-1:]
        shown = self.judged + self.small if lists_all else worst
        print_table(["Case", "Values", "Job", "ns a value", "Ratio"], (row for _, row in shown))
