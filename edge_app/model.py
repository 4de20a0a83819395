"""Loads the int8 CNN with its manifest, and runs it on the engine's windows."""

import platform
from collections.abc import Sequence
from hashlib import sha256
from importlib import import_module
from pathlib import Path
from typing import Any

import msgspec

from edge_app.config import Config
from edge_app.core import features, following, observer
from edge_app.core.observer import Prediction, Window
from edge_app.core.settings import Rules
from edge_app.errors import SafeGapError
from edge_app.shipped import shipped_folder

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
INPUT_SHAPES = ((1, features.WINDOW_STEPS, 1, features.CHANNELS), (1, following.VALUES))
# Both inputs are -1..1 in steps of this, with no offset.
INT8_STEP = 1 / 128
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

        inputs = {tuple(end["shape"]): end for end in self._interpreter.get_input_details()}
        answer = self._interpreter.get_output_details()[0]
        is_ours = answer["dtype"] == numpy.int8 and all(
            (end["dtype"], end["quantization"]) == (numpy.int8, (INT8_STEP, 0))
            for end in inputs.values()
        )
        if not is_ours or set(inputs) != set(INPUT_SHAPES):
            raise SafeGapError(f"the model does not take this version's int8 window; {RETRAIN}")
        # Arrays over buffers of our own: making one for each call would cost as much as a layer.
        self._segment = bytearray(features.segment_window(()))
        self._following = bytearray(following.NOBODY_AHEAD)
        self._inputs = [
            (inputs[shape]["index"], numpy.frombuffer(buffer, numpy.int8).reshape(shape))
            for shape, buffer in zip(INPUT_SHAPES, (self._segment, self._following), strict=True)
        ]
        self._output = answer["index"]
        self._output_step, self._output_zero = answer["quantization"]
        # The first call allocates; keep that out of the alert loop.
        self.classify(Window(bytes(self._segment), following.NOBODY_AHEAD, None))

    def classify(self, window: Window) -> Prediction:
        interpreter = self._interpreter
        self._segment[:], self._following[:] = window.segment, window.following
        for index, values in self._inputs:
            interpreter.set_tensor(index, values)
        interpreter.invoke()
        ((aggressive, gap, speed),) = interpreter.get_tensor(self._output).tolist()
        step, zero = self._output_step, self._output_zero
        return Prediction(
            max(0.0, min(1.0, (1 + (aggressive - zero) * step) / 2)),
            (gap - zero) * step * observer.GAP_CORRECTION_M,
            (speed - zero) * step * observer.SPEED_CHANGE_MPS,
        )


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
    return shipped_folder("models")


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
    if manifest.features != observer.SCHEMA:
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
