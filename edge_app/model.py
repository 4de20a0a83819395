"""Loads the int8 CNN with its manifest, and runs it on a segment's rows."""

import platform
from collections.abc import Sequence
from hashlib import sha256
from importlib import import_module
from pathlib import Path
from typing import Any

import msgspec

from edge_app.config import Config
from edge_app.core import features
from edge_app.core.outputs import Row
from edge_app.core.settings import Rules
from edge_app.errors import SafeGapError

FORMAT_VERSION = 1
MODEL_FILE = "segment_cnn.tflite"
MANIFEST_FILE = "manifest.json"
# The other [rules] keys shape the model's inputs, so it follows them with no retraining.
LABEL_THRESHOLDS = (
    "gap_m_per_15_kmh",
    "accel_mps2",
    "decel_mps2",
    "steering_z",
    "crawl_kmh",
    "tolerance_percent",
)
RETRAIN = "make a new one with `safegap train`"


class Manifest(msgspec.Struct, frozen=True):
    """The part of manifest.json that the unit reads. Training adds its data and figures."""

    format_version: int
    sha256: str
    features: dict[str, Any]
    thresholds: dict[str, float]


class Model:
    """Not for use from two threads at once: the interpreter has one input buffer."""

    def __init__(self, tflite: bytes, notes: Sequence[str] = ()) -> None:
        self.sha256 = sha256(tflite).hexdigest()
        self.notes = list(notes)
        self._interpreter = _start_interpreter(tflite)
        import numpy  # Here, so that a broken numpy costs the unit its CNN and nothing else.

        self._numpy = numpy
        given = self._interpreter.get_input_details()[0]
        answer = self._interpreter.get_output_details()[0]
        self._shape = (1, features.WINDOW_STEPS, features.CHANNELS)
        if tuple(given["shape"]) != self._shape or {given["dtype"], answer["dtype"]} != {
            numpy.int8
        }:
            raise SafeGapError(f"the model does not take this version's int8 window; {RETRAIN}")
        self._input, self._output = given["index"], answer["index"]
        self._input_scale, self._input_zero = given["quantization"]
        self._output_scale, self._output_zero = answer["quantization"]
        self.classify(())  # The first call allocates; keep that out of the alert loop.

    def classify(self, rows: Sequence[Row]) -> float:
        """The probability that a segment of 1 to 10 rows is aggressive."""
        numpy, interpreter = self._numpy, self._interpreter
        values = numpy.array(features.window(rows), numpy.float64)
        steps = numpy.rint(values / self._input_scale + self._input_zero)
        # A bare cast would wrap 128 round to -128. fmin and fmax also leave no NaN.
        steps = numpy.fmax(numpy.fmin(steps, 127.0), -128.0)
        interpreter.set_tensor(self._input, steps.astype(numpy.int8).reshape(self._shape))
        interpreter.invoke()
        answer = interpreter.get_tensor(self._output).item(0)
        return float((answer - self._output_zero) * self._output_scale)


def load_model(config: Config) -> Model:
    folder = Path(config.model.dir).expanduser() if config.model.dir else shipped_model_dir()
    manifest = _read_manifest(folder / MANIFEST_FILE)
    tflite = _read(folder / MODEL_FILE)
    if sha256(tflite).hexdigest() != manifest.sha256:
        raise SafeGapError(
            f"{folder / MODEL_FILE} does not match the hash in its manifest; copy both files again"
        )
    return Model(tflite, _threshold_notes(manifest.thresholds, config.rules))


def shipped_model_dir() -> Path:
    package = Path(__file__).resolve().parent
    in_wheel = package / "shipped-data" / "models"
    return in_wheel if in_wheel.is_dir() else package.parent / "models"


def label_thresholds(rules: Rules) -> dict[str, float]:
    return {name: getattr(rules, name) for name in LABEL_THRESHOLDS}


def _read(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise SafeGapError(
            f"cannot read {path}: {error.strerror}; "
            "set model.dir to a folder that `safegap train` wrote"
        ) from None


def _read_manifest(path: Path) -> Manifest:
    try:
        fields = msgspec.json.decode(_read(path), type=dict[str, Any])
        # Checked first, as another format may have other fields.
        if (found := fields.get("format_version")) != FORMAT_VERSION:
            raise SafeGapError(
                f"{path} has format version {found!r}, not {FORMAT_VERSION}; {RETRAIN}"
            )
        manifest = msgspec.convert(fields, Manifest)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise SafeGapError(f"{path} is damaged ({error}); copy it again") from None
    if manifest.features != features.SCHEMA:
        raise SafeGapError(f"the model in {path.parent} has another feature schema; {RETRAIN}")
    return manifest


def _threshold_notes(trained: dict[str, float], rules: Rules) -> list[str]:
    return [
        f"the CNN was trained for rules.{name} = {trained.get(name, 'an unknown value')}, not "
        f"{value}, so it may disagree with the rules; retrain it with `safegap train --config`"
        for name, value in label_thresholds(rules).items()
        if trained.get(name) != value
    ]


def _start_interpreter(tflite: bytes) -> Any:
    package = "tflite_runtime" if platform.machine() == "armv7l" else "ai_edge_litert"
    # A runtime built for another numpy fails with anything from ImportError to SystemError, and
    # sometimes not until its first use.
    try:
        runtime = import_module(f"{package}.interpreter")
        interpreter = runtime.Interpreter(
            model_content=tflite,
            num_threads=1,
            # The default delegate, XNNPACK, announces itself on standard error.
            experimental_op_resolver_type=runtime.OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES,
        )
        interpreter.allocate_tensors()
        interpreter.invoke()
    except Exception as error:
        cause = " ".join(f"{type(error).__name__}: {error}".split())[:200]
        raise SafeGapError(
            f"{package} cannot run the model ({cause}); reinstall SafeGap, or retrain the model"
        ) from None
    return interpreter
