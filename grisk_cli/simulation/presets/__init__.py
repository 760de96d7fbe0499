"""The papers' scenarios, as ordinary scenario files."""

from pathlib import Path


def preset_files() -> dict[str, Path]:
    return {file.stem: file for file in sorted(Path(__file__).parent.glob("*.toml"))}
