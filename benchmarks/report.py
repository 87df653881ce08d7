"""Prints figures as Markdown tables, and remembers the targets that were missed."""

from collections.abc import Sequence


class Report:
    def __init__(self) -> None:
        self.missed: list[str] = []

    def table(self, title: str, headings: Sequence[str]) -> None:
        print(f"\n### {title}\n")
        self.row(*headings)
        print("|" + "---|" * len(headings))

    def row(self, *cells: object) -> None:
        print("| " + " | ".join(map(str, cells)) + " |", flush=True)

    def at_least(self, what: str, value: float, target: float) -> None:
        if value < target:
            self.missed.append(f"{what} is {value:.2f}, under {target}")

    def at_most(self, what: str, value: float, target: float) -> None:
        if value > target:
            self.missed.append(f"{what} is {value:.2f}, over {target}")
