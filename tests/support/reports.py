"""Stage reports for one invented feature."""

from pathlib import Path

_FOLDER = Path(__file__).parent.parent / "handoffs" / "reports"
DISCOVERY, IMPLEMENTATION, TEST = (
    (_FOLDER / f"{stage}.md").read_text("utf-8") for stage in ("discovery", "implementation", "test")
)


def padding(sections):
    """Sections that no field takes, each different."""
    return "".join(
        f"\n## Shelf {n}\n\nThe books on shelf {n} were dusted in week {n + 3}. Visitors liked row {n * 7} best.\n"
        for n in range(sections)
    )
