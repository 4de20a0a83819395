"""A study's fitted model in OUT/model. Nothing in it is a pickle, so opening one runs no code."""

import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, TypeVar
from zipfile import ZIP_DEFLATED, BadZipFile

import msgspec

from edge_app.errors import SafeGapError

FORMAT_VERSION = 1
FOLDER = "model"
MANIFEST = "model.json"

Settings = TypeVar("Settings")


class Manifest(msgspec.Struct):
    format_version: int
    study: str
    settings: msgspec.Raw


def check_out_folder(out: Path) -> None:
    """Call it first, so that no run fails after its last fit."""
    out.mkdir(parents=True, exist_ok=True)
    if (out / FOLDER).exists() and not (out / FOLDER / MANIFEST).is_file():
        raise SafeGapError(f"{out / FOLDER} is in the way and is no study's; use another --out")


@contextmanager
def saving_model(out: Path, study: str, settings: object) -> Iterator[Path]:
    """Yields the folder for its other files. An earlier model goes only once this one is whole."""
    check_out_folder(out)
    with TemporaryDirectory(prefix=".model-", dir=out) as scratch:
        draft = Path(scratch, FOLDER)
        draft.mkdir()
        yield draft
        manifest = Manifest(FORMAT_VERSION, study, msgspec.Raw(msgspec.json.encode(settings)))
        (draft / MANIFEST).write_bytes(msgspec.json.format(msgspec.json.encode(manifest)))
        shutil.rmtree(out / FOLDER, ignore_errors=True)
        draft.rename(out / FOLDER)


def open_model(given: Path, study: str, kind: type[Settings]) -> tuple[Settings, Path]:
    """`given` is a run's folder, or the model's own. Returns the settings and the latter."""
    folder = given if (given / MANIFEST).is_file() else given / FOLDER
    try:
        manifest = msgspec.json.decode((folder / MANIFEST).read_bytes(), type=Manifest)
        if (manifest.study, manifest.format_version) != (study, FORMAT_VERSION):
            raise SafeGapError(
                f"{folder} is a {manifest.study} model of format {manifest.format_version}; "
                f"give a {study} model of format {FORMAT_VERSION}"
            )
        return msgspec.json.decode(manifest.settings, type=kind), folder
    except (FileNotFoundError, msgspec.DecodeError):
        raise SafeGapError(f"{given} holds no whole model; give the --out of a study") from None


def save_estimator(path: Path, estimator: object) -> None:
    import skops.io

    skops.io.dump(estimator, path, compression=ZIP_DEFLATED, compresslevel=1)


def load_estimator(path: Path, trusted: Sequence[str] = ()) -> Any:
    """`trusted` names the types beyond scikit-learn's public ones that it may hold."""
    import skops.io

    try:
        return skops.io.load(path, trusted=list(trusted))
    except (BadZipFile, KeyError, TypeError, ValueError) as error:
        cause = " ".join(str(error).split())[:200]
        raise SafeGapError(f"{path} cannot be opened ({cause}); run the study again") from None
