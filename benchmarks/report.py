"""One suite's figures as Markdown, printed as they come, with the targets that were missed."""

from collections.abc import Sequence
from dataclasses import dataclass, field


@dataclass
class _Table:
    lines: list[str]
    missed: list[str] = field(default_factory=list)


class Report:
    """Rows and misses belong to the latest table."""

    def __init__(self) -> None:
        self.files: dict[str, str] = {}
        """The text of each chart, by its file name."""
        self._images: list[str] = []
        self._tables: list[_Table] = []

    @property
    def missed(self) -> list[str]:
        return [miss for table in self._tables for miss in table.missed]

    def table(self, title: str, headings: Sequence[str]) -> None:
        self._tables.append(_Table([]))
        print()
        self._line(f"### {title}\n")
        self.row(*headings)
        self._line("|" + "---|" * len(headings))

    def row(self, *cells: object) -> None:
        self._line("| " + " | ".join(map(str, cells)) + " |")

    def chart(self, name: str, description: str, svg: str) -> None:
        self.files[name] = svg
        self._images.append(f"![{description}]({name})")

    def at_least(self, what: str, value: float, target: float) -> None:
        if value < target:
            self.miss(f"{what} is {value:.2f}, under {target}")

    def at_most(self, what: str, value: float, target: float) -> None:
        if value > target:
            self.miss(f"{what} is {value:.2f}, over {target}")

    def miss(self, text: str) -> None:
        self._tables[-1].missed.append(text)

    def markdown(self) -> str:
        paragraphs = list(self._images)
        for table in self._tables:
            paragraphs.append("\n".join(table.lines))
            if table.missed:
                paragraphs.append("\n".join(f"- **Missed:** {miss}." for miss in table.missed))
        return "\n\n".join(paragraphs)

    def _line(self, text: str) -> None:
        self._tables[-1].lines.append(text)
        print(text, flush=True)


def conclude(missed: Sequence[str]) -> None:
    if missed:
        raise SystemExit("\nMissed:\n" + "\n".join(missed))
    print("\nEvery target is met.")


def milliseconds(seconds: float) -> str:
    return f"{seconds * 1e3:.0f}"


def speed_up(ours: float, theirs: float) -> str:
    """In bold where we lose."""
    ratio = theirs / ours
    text = f"{ratio:.{1 if ratio >= 2 else 2}f}x"
    return f"**{text}**" if ours > theirs else text


def share(ours: float, theirs: float) -> str:
    """Our time over theirs, in bold where we lose."""
    text = f"{ours / theirs:.2f}"
    return f"**{text}**" if ours > theirs else text
