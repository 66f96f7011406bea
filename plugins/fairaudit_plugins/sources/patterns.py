"""The files that a pattern such as exports/2026-*.csv stands for."""

import glob
from pathlib import Path


def fixed_folder(pattern: Path) -> Path:
    """The longest start of the pattern that is a folder. Brackets or stars in that are part of its name."""
    return next(folder for folder in pattern.absolute().parents if folder.is_dir())


def matching_files(pattern: Path) -> list[Path]:
    folder = fixed_folder(pattern)
    names = glob.iglob(str(pattern.absolute().relative_to(folder)), root_dir=folder, recursive=True)  # noqa: PTH207
    return sorted({folder / name for name in names if (folder / name).is_file()})
