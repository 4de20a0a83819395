"""Finds the folders that lie beside the package in a clone, and inside it in a wheel."""

from pathlib import Path


def shipped_folder(name: str) -> Path:
    package = Path(__file__).resolve().parent
    in_wheel = package / "shipped-data" / name
    return in_wheel if in_wheel.is_dir() else package.parent / name
