"""The network in Keras: its layers, its training and its conversion to int8."""

from typing import Any

import numpy as np

from edge_app.core import observer
from edge_app.model import INPUT_SHAPES, INT8_STEP
from fleet_app.keras_backend import keras, quietly, tf
from fleet_app.progress import say
from fleet_app.training.examples import Examples, Floats, Int8s

BATCH = 256
SEGMENT_EPOCHS, SEGMENT_LEARNING_RATE = 20, 1e-2
FORECAST_EPOCHS, FORECAST_LEARNING_RATE = 20, 3e-3
PATIENCE_EPOCHS = 10
CALIBRATION_WINDOWS = 1500


class Network:
    """Two branches in one file. They share no weights, so a corrected label cannot move the
    forecast, and each stops early on its own loss."""

    def __init__(self, seed: int) -> None:
        keras.utils.set_random_seed(seed)
        self._seed = seed
        self._segment, self._forecast = _segment_branch(), _forecast_branch()
        self.parameters: int = self._segment.count_params() + self._forecast.count_params()

    def fit_segments(self, train: Examples, validation: Examples) -> int:
        """Like `fit_forecast`, keeps the epoch with the least validation loss and returns it."""
        plan = ("Segments", SEGMENT_EPOCHS, SEGMENT_LEARNING_RATE, 0.0)
        return _fit(self._segment, _cross_entropy, train, validation, *plan)

    def fit_forecast(self, train: Examples, validation: Examples) -> int:
        plan = ("Forecast", FORECAST_EPOCHS, FORECAST_LEARNING_RATE, 0.15)
        return _fit(self._forecast, _headway_error_s, train, validation, *plan)

    def unquantised(self, segments: Int8s) -> Floats:
        """The probabilities before conversion."""
        halved_logits = self._segment(_as_floats(segments, self._segment))
        return np.asarray((1 + np.tanh(halved_logits)[:, 0]) / 2, np.float32)

    def to_int8(self, segments: Examples, forecasts: Examples) -> bytes:
        rng = np.random.default_rng(self._seed)
        branches, windows = (self._segment, self._forecast), {}
        # With the batch size fixed, the file needs no operations that work out shapes.
        inputs = [
            keras.Input(shape[1:], 1, name=b.name + "_window")
            for shape, b in zip(INPUT_SHAPES, branches, strict=True)
        ]
        for given, branch, examples in zip(inputs, branches, (segments, forecasts), strict=True):
            chosen = examples.windows[rng.choice(len(examples.windows), CALIBRATION_WINDOWS)]
            chosen[0, :2] = -128, 127  # Fixes the input's scale at the one that the core writes.
            windows[given.name] = _as_floats(chosen, branch)
        answers = [keras.ops.tanh(branch(x)) for branch, x in zip(branches, inputs, strict=True)]
        joined = keras.Model(inputs, keras.layers.Concatenate()(answers))
        with quietly():
            converter = tf.lite.TFLiteConverter.from_keras_model(joined)
            converter.optimizations = [tf.lite.Optimize.DEFAULT]
            converter.representative_dataset = lambda: (
                {name: values[[i]] for name, values in windows.items()}
                for i in range(CALIBRATION_WINDOWS)
            )
            converter.target_spec.supported_ops = [tf.lite.OpsSet.TFLITE_BUILTINS_INT8]
            converter.inference_input_type = converter.inference_output_type = tf.int8
            # tflite-runtime 2.14, on 32-bit Pi OS, is older than per-channel dense layers.
            converter._experimental_disable_per_channel_quantization_for_dense_layers = True
            return bytes(converter.convert())


def _fit(
    branch: Any,
    loss: Any,
    train: Examples,
    validation: Examples,
    name: str,
    epochs: int,
    learning_rate: float,
    weight_decay: float,
) -> int:
    def report(epoch: int, logs: dict[str, float]) -> None:
        say(
            f"{name}, epoch {epoch + 1} of at most {epochs}: validation loss {logs['val_loss']:.4f}"
        )

    steps = epochs * -(-len(train.targets) // BATCH)
    schedule = keras.optimizers.schedules.CosineDecay(learning_rate, steps, alpha=0.01)
    stopping = keras.callbacks.EarlyStopping(patience=PATIENCE_EPOCHS, restore_best_weights=True)
    optimizer = keras.optimizers.AdamW(schedule, weight_decay)
    branch.compile(optimizer, loss, steps_per_execution=32)
    branch.fit(
        _as_floats(train.windows, branch),
        train.targets,
        validation_data=(_as_floats(validation.windows, branch), validation.targets),
        batch_size=BATCH,
        epochs=epochs,
        verbose=0,
        callbacks=[stopping, keras.callbacks.LambdaCallback(on_epoch_end=report)],
    )
    return int(stopping.best_epoch) + 1


def _as_floats(windows: Int8s, branch: Any) -> Floats:
    return (windows * np.float32(INT8_STEP)).reshape(-1, *branch.input_shape[1:])


def _cross_entropy(labels: Any, halved_logits: Any) -> Any:
    """The file ends in tanh, and (1 + tanh x) / 2 is the sigmoid of 2x."""
    return keras.losses.binary_crossentropy(labels, 2 * halved_logits, from_logits=True)


def _headway_error_s(targets: Any, answers: Any) -> Any:
    """The absolute error of the headway that the engine would work out from this answer."""
    guessed_m, own_mps, true_s, true_mps = tf.unstack(targets, 4, axis=1)
    gap, speed = tf.unstack(tf.tanh(answers), 2, axis=1)
    later_mps = own_mps + speed * observer.SPEED_CHANGE_MPS
    moving_mps = tf.maximum(later_mps, observer.LEAST_SPEED_SHARE * own_mps)
    later_s = (guessed_m + gap * observer.GAP_CORRECTION_M) / moving_mps
    # Without the second term, either output could stand in for the other, and neither would
    # carry over to other speeds.
    return tf.abs(later_s - true_s) + 0.02 * tf.abs(later_mps - true_mps)


def _segment_branch() -> Any:
    """Judges each second, then pools, as the label is a vote whose order does not matter.

    ReLU6 bounds every activation, so that no outlier stretches an int8 scale. The convolutions are
    1-D, written as 2-D to spare the file a reshape on either side of each.
    """
    layers, shape = keras.layers, INPUT_SHAPES[0][1:]
    return keras.Sequential(
        [
            keras.Input(shape),
            layers.Conv2D(32, 1, activation="relu6"),
            layers.Conv2D(16, 1, activation="relu6"),
            layers.Conv2D(16, (2, 1), padding="same", activation="relu6"),
            layers.AveragePooling2D((shape[0], 1)),
            layers.Flatten(),
            layers.Dense(16, activation="relu6"),
            layers.Dense(1),
        ],
        name="segment",
    )


def _forecast_branch() -> Any:
    """Dense, as the taps are unevenly spaced and each lag means something of its own."""
    layers = keras.layers
    return keras.Sequential(
        [
            keras.Input(INPUT_SHAPES[1][1:]),
            layers.Dense(128, activation="relu6"),
            layers.Dense(96, activation="relu6"),
            layers.Dense(64, activation="relu6"),
            layers.Dense(2, kernel_initializer="zeros"),
        ],
        name="following",
    )
