"""Real runs that ship with the package, which commands accept by name in place of a path."""

from pathlib import Path

FOLDER = Path(__file__).parent


def names() -> list[str]:
    return sorted(file.stem for file in FOLDER.glob("*.json"))


def named() -> str:
    """For a command's help."""
    return " or ".join(names())


def locate(argument: str) -> Path:
    """What is on disk comes first, so that a new reference cannot change a user's command."""
    if argument.lower() in names() and not Path(argument).exists():
        return FOLDER / f"{argument.lower()}.json"
    return Path(argument)


def is_reference(path: Path) -> bool:
    return path.parent == FOLDER
