"""The 1-D CNN in Keras: its layers, its training and its conversion to int8."""

import os
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from io import StringIO
from tempfile import TemporaryFile
from typing import Any

import numpy as np

from edge_app.core.features import CHANNELS, WINDOW_STEPS
from edge_app.errors import SafeGapError
from fleet_app.training.examples import Examples, Floats
from fleet_app.training.progress import say

BATCH = 256
LEARNING_RATE = 5e-3
MAX_EPOCHS = 30
PATIENCE_EPOCHS = 5
CALIBRATION_WINDOWS = 2000


@contextmanager
def _quietly() -> Iterator[None]:
    """TensorFlow's C++ side logs to descriptor 2, whatever its log level is set to."""
    sys.stderr.flush()
    stderr = os.dup(2)
    try:
        with TemporaryFile() as sink, redirect_stdout(StringIO()), warnings.catch_warnings():
            warnings.simplefilter("ignore")
            os.dup2(sink.fileno(), 2)
            yield
    finally:
        os.dup2(stderr, 2)
        os.close(stderr)


os.environ["KERAS_BACKEND"] = "tensorflow"
os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
try:
    with _quietly():
        import keras
        import tensorflow as tf
except ImportError as error:
    raise SafeGapError(
        f"TensorFlow will not import ({error}); run pip install '.[train]' in the SafeGap checkout"
    ) from None

# One thread adds up in one order, so a seed gives the same weights every time.
tf.config.threading.set_intra_op_parallelism_threads(1)
tf.config.threading.set_inter_op_parallelism_threads(1)


class Network:
    def __init__(self, seed: int) -> None:
        keras.utils.set_random_seed(seed)
        self._seed = seed
        self._model = _layers()
        self.parameters: int = self._model.count_params()

    def fit(self, train: Examples, validation: Examples) -> int:
        """Keeps the epoch with the least validation loss, and returns its number."""

        def report(epoch: int, logs: dict[str, float]) -> None:
            say(
                f"Epoch {epoch + 1} of at most {MAX_EPOCHS}: validation loss "
                f"{logs['val_loss']:.4f}, accuracy {logs['val_accuracy']:.2%}"
            )

        stopping = keras.callbacks.EarlyStopping(
            min_delta=2e-4, patience=PATIENCE_EPOCHS, restore_best_weights=True
        )
        self._model.compile(
            keras.optimizers.Adam(LEARNING_RATE),
            "binary_crossentropy",
            metrics=["accuracy"],
            steps_per_execution=32,
        )
        self._model.fit(
            *train,
            validation_data=tuple(validation),
            batch_size=BATCH,
            epochs=MAX_EPOCHS,
            verbose=0,
            callbacks=[
                stopping,
                keras.callbacks.ReduceLROnPlateau(factor=0.4, patience=2, min_delta=5e-4),
                keras.callbacks.LambdaCallback(on_epoch_end=report),
            ],
        )
        return int(stopping.best_epoch) + 1

    def probabilities(self, windows: Floats) -> Floats:
        return np.asarray(self._model(windows), np.float32)[:, 0]

    def to_int8(self, train: Examples) -> bytes:
        chosen = np.random.default_rng(self._seed).choice(len(train.windows), CALIBRATION_WINDOWS)
        # With the batch size fixed, the file needs no operations that work out shapes.
        single = _layers(batch_size=1)
        single.set_weights(self._model.get_weights())
        with _quietly():
            converter = tf.lite.TFLiteConverter.from_keras_model(single)
            converter.optimizations = [tf.lite.Optimize.DEFAULT]
            converter.representative_dataset = lambda: ([train.windows[[i]]] for i in chosen)
            converter.target_spec.supported_ops = [tf.lite.OpsSet.TFLITE_BUILTINS_INT8]
            converter.inference_input_type = converter.inference_output_type = tf.int8
            # tflite-runtime 2.14, on 32-bit Pi OS, is older than per-channel dense layers.
            converter._experimental_disable_per_channel_quantization_for_dense_layers = True
            return bytes(converter.convert())


def _layers(batch_size: int | None = None) -> Any:
    """Judges each second, then pools, as the label is a vote whose order does not matter.

    ReLU6 bounds every activation, so that no outlier stretches an int8 scale.
    """
    layers = keras.layers
    return keras.Sequential(
        [
            keras.Input((WINDOW_STEPS, CHANNELS), batch_size, name="window"),
            layers.Conv1D(32, 1, activation="relu6", name="signals"),
            layers.Conv1D(16, 1, activation="relu6", name="second"),
            layers.Conv1D(16, 3, padding="same", activation="relu6", name="neighbours"),
            layers.GlobalAveragePooling1D(name="vote"),
            layers.Dense(16, activation="relu6", name="segment"),
            layers.Dense(1, activation="sigmoid", name="aggressive"),
        ],
        name="segment_cnn",
    )
