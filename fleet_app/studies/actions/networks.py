"""The simple, full and attention LSTMs (sections 3.1.3 and 4.2).

A study fits 90 of them, so each kind is one graph over one flat vector of weights, traced once and
used for every cluster. The recurrence is TensorFlow's fused kernel, twice as quick as a loop.
"""

from collections.abc import Iterator, Sequence
from functools import cache
from math import ceil, prod
from typing import Any

import numpy as np

from fleet_app.keras_backend import keras, tf
from fleet_app.studies.actions.results import Kind, Plan
from fleet_app.studies.actions.trajectories import ACTIONS
from fleet_app.studies.scaling import Floats
from fleet_app.studies.stopping import EarlyStopping

UNITS = 64
COLUMNS = 1 + len(ACTIONS)
PREDICTION_BATCH = 64
# An LSTM's input is each column, and whether it is known.
FIRST_LAYER = {"lstm": (2 * COLUMNS + UNITS, 4 * UNITS), "lstm_bias": (4 * UNITS,)}
HIDDEN: dict[Kind, dict[str, tuple[int, ...]]] = {
    "simple": {},
    "full": {"upper": (2 * UNITS, 4 * UNITS), "upper_bias": (4 * UNITS,)},
    "attention": {"query": (UNITS, UNITS), "context": (UNITS, len(ACTIONS))},
}
OUTPUT = {"out": (UNITS, len(ACTIONS)), "out_bias": (len(ACTIONS),)}


class Network:
    """Takes trajectories as scaled steps of motion, and gives the actions of each next step."""

    def __init__(self, kind: Kind) -> None:
        self._kind = kind
        self._shapes = FIRST_LAYER | HIDDEN[kind] | OUTPUT
        self.size = sum(map(prod, self._shapes.values()))
        self._weights = keras.Variable(np.zeros(self.size, np.float32))
        self._optimiser = keras.optimizers.Adam(clipnorm=1.0)
        self._optimiser.build([self._weights])
        batch = tf.TensorSpec((None, None, COLUMNS), tf.float32)
        self._learn, self._measure, self._predict = (
            tf.function(function, autograph=False).get_concrete_function(batch)
            for function in (self._learn_from, self._squared_error, self._forward)
        )

    def fit(
        self, train: Sequence[Floats], validation: Sequence[Floats], plan: Plan, seed: int
    ) -> tuple[Floats, list[float]]:
        """The weights of the best epoch, and each epoch's validation loss."""
        rng = np.random.default_rng(seed)
        self._weights.assign(np.concatenate(list(self._first_weights(rng))))
        for variable in self._optimiser.variables:
            variable.assign(tf.zeros_like(variable))
        self._optimiser.learning_rate = plan.learning_rate
        batches = [batch for _, batch in _batches(train, plan.batch)]
        checks = [batch for _, batch in _batches(validation, PREDICTION_BATCH)]
        patience = max(plan.patience_epochs, ceil(plan.patience_batches / len(batches)))
        stopping = EarlyStopping(patience, least_gain_share=plan.least_gain)
        best = self._weights.numpy()
        for epoch in range(plan.max_epochs):
            for index in rng.permutation(len(batches)):
                self._learn(batches[index])
            total, count = np.sum([self._measure(batch) for batch in checks], axis=0)
            if stopping.record(epoch, float(total / max(count, 1))):
                best = self._weights.numpy()
            if stopping.is_out_of_patience:
                break
        return best, stopping.losses

    def predict(self, weights: Floats, trajectories: Sequence[Floats]) -> list[Floats]:
        """Row i of a result is for step i + 1, and owes nothing to the steps after i."""
        self._weights.assign(weights)
        found = {}
        for members, batch in _batches(trajectories, PREDICTION_BATCH):
            for index, actions in zip(members, self._predict(batch).numpy(), strict=True):
                found[index] = actions[: len(trajectories[index]) - 1]
        return [found[index] for index in range(len(trajectories))]

    def _first_weights(self, rng: np.random.Generator) -> Iterator[Floats]:
        for shape in self._shapes.values():
            limit = np.sqrt(6 / sum(shape)) if len(shape) > 1 else 0  # Glorot's.
            yield rng.uniform(-limit, limit, shape).astype(np.float32).ravel()

    def _forward(self, steps: Any) -> Any:
        pieces = tf.split(self._weights.value, list(map(prod, self._shapes.values())))
        weights = {
            name: tf.reshape(piece, shape)
            for (name, shape), piece in zip(self._shapes.items(), pieces, strict=True)
        }
        past = tf.transpose(steps[:, :-1], (1, 0, 2))
        is_unknown = tf.math.is_nan(past)
        inputs = tf.concat([tf.where(is_unknown, 0.0, past), tf.cast(is_unknown, tf.float32)], 2)
        states = _lstm(inputs, weights["lstm"], weights["lstm_bias"])
        if self._kind == "full":
            states = _lstm(states, weights["upper"], weights["upper_bias"])
        states = tf.transpose(states, (1, 0, 2))
        actions = states @ weights["out"] + weights["out_bias"]
        if self._kind == "attention":
            queries = states @ (weights["query"] / UNITS**0.5)
            order = tf.range(tf.shape(states)[1])
            future = tf.where(order[None, :] > order[:, None], -1e9, 0.0)
            attention = tf.nn.softmax(tf.matmul(queries, states, transpose_b=True) + future)
            actions += attention @ (states @ weights["context"])
        return actions

    def _squared_error(self, steps: Any) -> Any:
        """Its sum over the known actions, and their number."""
        actual = steps[:, 1:, 1:]
        known = tf.cast(~tf.math.is_nan(actual), tf.float32)
        errors = (self._forward(steps) - tf.where(known > 0, actual, 0.0)) * known
        return tf.stack([tf.reduce_sum(errors**2), tf.reduce_sum(known)])

    def _learn_from(self, steps: Any) -> Any:
        with tf.GradientTape() as tape:
            total, count = tf.unstack(self._squared_error(steps))
            loss = total / tf.maximum(count, 1.0)
        self._optimiser.apply([tape.gradient(loss, self._weights.value)], [self._weights])
        return loss


@cache
def network(kind: Kind) -> Network:
    return Network(kind)


def _lstm(inputs: Any, kernel: Any, bias: Any) -> Any:
    """Time is the first axis. The state runs through a whole trajectory, and no further."""
    length, count = tf.unstack(tf.shape(inputs, tf.int64))[:2]
    start, no_peephole = tf.zeros((count, UNITS)), tf.zeros(UNITS)
    # Not BlockLSTMV2: TensorFlow gives it this one's gradient, though their gates differ in order.
    return tf.raw_ops.BlockLSTM(
        forget_bias=1.0,
        cell_clip=-1.0,
        seq_len_max=length,
        x=inputs,
        cs_prev=start,
        h_prev=start,
        w=kernel,
        b=bias,
        **dict.fromkeys(("wci", "wcf", "wco"), no_peephole),
    ).h


def _batches(trajectories: Sequence[Floats], size: int) -> Iterator[tuple[list[int], Any]]:
    """Those of like length go together, as the padding costs as much as a real step."""
    order = sorted(range(len(trajectories)), key=lambda index: len(trajectories[index]))
    for share in np.array_split(order, ceil(len(order) / size)) if order else ():
        members = share.tolist()
        shape = (len(members), len(trajectories[members[-1]]), COLUMNS)
        batch = np.full(shape, np.nan, np.float32)
        for row, index in zip(batch, members, strict=True):
            row[: len(trajectories[index])] = trajectories[index]
        yield members, tf.constant(batch)
