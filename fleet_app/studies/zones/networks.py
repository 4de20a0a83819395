"""The paper's networks and their training (sections 3.3.1 to 3.3.3)."""

from collections.abc import Iterator
from itertools import islice
from math import ceil, inf
from typing import Any, NamedTuple

import numpy as np

from edge_app.core.zones import ZONE_NAMES
from fleet_app.keras_backend import keras, tf
from fleet_app.studies.scaling import Floats
from fleet_app.studies.splitting import Indices
from fleet_app.studies.stopping import EarlyStopping
from fleet_app.studies.zones.results import Learning, Plan

PREDICTION_BATCH = 4096


class Recipe(NamedTuple):
    optimiser: str
    learning_rate: float
    batch: int
    epochs: int


RECIPES = {
    "DNN": Recipe("Adam", 0.001, 64, 50),
    "RNN": Recipe("Adam", 0.0007, 32, 75),
    **dict.fromkeys(("CNN-LSTM", "CNN", "LSTM"), Recipe("RMSprop", 0.0005, 32, 100)),
}


class Network:
    """An example is (predictors,), or (intervals, predictors) for a sequence."""

    def __init__(self, kind: str, shape: tuple[int, ...], seed: int) -> None:
        keras.backend.clear_session(free_memory=False)
        keras.utils.set_random_seed(seed)
        self._recipe, self._rng = RECIPES[kind], np.random.default_rng(seed)
        hidden = inputs = keras.Input(shape)
        if kind != "DNN" and len(shape) == 1:
            hidden = keras.layers.Reshape((*shape, 1))(hidden)
        for layer in _hidden_layers(kind):
            hidden = layer(hidden)
        # The softmax is in the loss, where it cannot overflow.
        self.model = keras.Model(inputs, [hidden, keras.layers.Dense(len(ZONE_NAMES))(hidden)])
        signature = [tf.TensorSpec((None, *shape))]
        self._forward = tf.function(lambda x: self.model(x), signature, autograph=False)

    def fit(
        self, train: tuple[Floats, Indices], validation: tuple[Floats, Indices], plan: Plan
    ) -> Learning:
        """Keeps the weights of the check with the least validation loss."""
        inputs, zones = train
        epoch_steps = ceil(len(zones) / self._recipe.batch)
        all_steps = self._recipe.epochs * epoch_steps
        stride = min(epoch_steps, plan.steps_between_checks)
        run_steps, batches = self._trainer(stride), self._batches(len(zones))
        epochs: list[float] = []
        stopping = EarlyStopping(plan.patience_steps or inf, plan.least_gain)
        stopped_by = "the paper's epochs"
        for step in range(stride, all_steps + stride, stride):
            chosen = np.array(list(islice(batches, stride)))
            run_steps(inputs[chosen], zones[chosen])
            epochs.append(round(step / epoch_steps, 2))
            if stopping.record(step, self._balanced_loss(*validation)):
                kept_epoch, kept_weights = epochs[-1], self.model.get_weights()
            if stopping.is_out_of_patience:
                stopped_by = "no gain"
                break
            if all_steps > step >= (plan.most_steps or inf):
                stopped_by = "the step limit"
                break
        self.model.set_weights(kept_weights)
        losses = [round(loss, 5) for loss in stopping.losses]
        return Learning(epochs, losses, kept_epoch, stopped_by)

    def features(self, inputs: Floats) -> Floats:
        """The last hidden layer, which a hybrid's trees classify."""
        return self._output(inputs, 0)

    def probabilities(self, inputs: Floats) -> Floats:
        return np.asarray(tf.nn.softmax(self._output(inputs, 1)))

    def _output(self, inputs: Floats, which: int) -> Floats:
        starts = range(0, len(inputs), PREDICTION_BATCH)
        return np.concatenate(
            [self._forward(inputs[at : at + PREDICTION_BATCH])[which] for at in starts]
        )

    def _balanced_loss(self, inputs: Floats, zones: Indices) -> float:
        """Each zone weighs alike, as in training, but with no made-up example."""
        losses = np.asarray(_cross_entropy(zones, self._output(inputs, 1)))
        return float(np.mean([losses[zones == zone].mean() for zone in np.unique(zones)]))

    def _batches(self, count: int) -> Iterator[Indices]:
        """Epoch after epoch. Each is topped up to whole batches, so one graph serves them all."""
        batch = self._recipe.batch
        while True:
            yield from np.resize(self._rng.permutation(count), (ceil(count / batch), batch))

    def _trainer(self, steps: int) -> Any:
        """Many steps in one graph call: Keras's own loop costs more than such small steps do."""
        weights = self.model.trainable_variables
        optimiser = getattr(keras.optimizers, self._recipe.optimiser)(self._recipe.learning_rate)
        optimiser.build(weights)

        def run_steps(inputs: Any, zones: Any) -> None:
            def step(at: Any) -> list[Any]:
                with tf.GradientTape() as tape:
                    _, logits = self.model(inputs[at], training=True)
                    loss = tf.reduce_mean(_cross_entropy(zones[at], logits))
                optimiser.apply(tape.gradient(loss, weights), weights)
                return [at + 1]

            tf.while_loop(lambda at: at < steps, step, [0], parallel_iterations=1)

        # Not XLA: it is no faster on these, and several times slower on the convolutions.
        return tf.function(run_steps, autograph=False)


def _cross_entropy(zones: Any, logits: Any) -> Any:
    return tf.nn.softmax_cross_entropy_with_logits(tf.one_hot(zones, len(ZONE_NAMES)), logits)


def _hidden_layers(kind: str) -> Iterator[Any]:
    layers = keras.layers
    if kind == "DNN":
        for units in (128, 64, 32):
            yield from (layers.Dense(units, "relu"), layers.Dropout(0.2))
        return
    if "CNN" in kind:
        for filters in (64, 128):
            # Unpadded, two kernels of 3 do not fit in four inputs.
            yield layers.Conv1D(filters, 3, padding="same", activation="relu")
        yield layers.MaxPooling1D(2, padding="same")
    if kind == "CNN":
        yield layers.Flatten()
        return
    recurrent, dropout = (layers.SimpleRNN, 0.25) if kind == "RNN" else (layers.LSTM, 0.3)
    yield from (recurrent(64, return_sequences=True, unroll=True), layers.Dropout(dropout))
    yield from (recurrent(32, unroll=True), layers.Dropout(dropout))
