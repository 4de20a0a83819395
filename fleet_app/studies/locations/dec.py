"""Deep embedded clustering: an autoencoder whose code is drawn towards cluster centres."""

from collections.abc import Callable
from functools import cache
from itertools import pairwise
from typing import Any

import numpy as np

from fleet_app.keras_backend import tf
from fleet_app.studies.locations.model import Centres
from fleet_app.studies.locations.naming import STYLES
from fleet_app.studies.locations.smoothing import Numbers, Values

WIDTHS = (64, 32, 10)
BATCH = 256
LEARNING_RATE = 0.002
CLUSTER_WEIGHT = 0.1  # The paper's lambda.
STEPS_PER_TARGET = 50
SETTLED_SHARE = 0.001  # Of the points, that changed cluster since the last target.

Tensor = Any
Loss = Callable[[list[Tensor], Tensor, Tensor, Tensor], Tensor]


def fit_dec(points: Values, start: Numbers, steps: int, seed: int) -> tuple[Centres, int]:
    """Trains layer by layer, then as a whole, then with the clusters, for up to `steps` each.

    `start` has the clusters of k-means. Also gives the steps that the last stage took.
    """
    random = np.random.default_rng(seed)
    encoder: list[Values] = []
    decoder: list[Values] = []
    code = points
    for depth, (wide, narrow) in enumerate(pairwise((points.shape[1], *WIDTHS)), 1):
        slope = float(depth == len(WIDTHS))  # Below zero: the code is linear, the rest are ReLU.
        pair = _Training(_layer_loss, [_layer(random, wide, narrow), _layer(random, narrow, wide)])
        inward, outward = pair.run(code, code, slope, steps // len(WIDTHS), random)
        encoder, decoder = [*encoder, inward], [outward, *decoder]
        code = code @ inward[:-1] + inward[-1]
        code = np.maximum(code, slope * code)

    # Cross-entropy needs 0 to 1. One range for all keeps a minor component minor.
    unit = (points - points.min()) / np.ptp(points)
    count = len(STYLES)
    whole = _Training(_joint_loss, [*encoder, *decoder, np.zeros((count, WIDTHS[-1]))])
    even = np.full((len(points), count), 1 / count)
    weights = whole.run(points, np.hstack([unit, even]), 0, steps, random)
    # An autoencoder may stretch any direction, so k-means on its code would cut at random.
    code = _centres(weights).embed(points)
    weights[-1] = np.array([code[start == label].mean(axis=0) for label in range(count)])
    joint, first = _Training(_joint_loss, weights), np.hstack([unit, np.eye(count)[start]])
    fitted, taken = _centres(joint.run(points, first, CLUSTER_WEIGHT, steps // 3, random)), 0
    labels = fitted.assign(points)
    while taken < steps:
        soft = _soft_assignment(fitted.embed(points), np.array(fitted.centres)).numpy()
        target = soft**2 / soft.sum(axis=0)
        wanted = np.hstack([unit, target / target.sum(axis=1, keepdims=True)])
        trained = _centres(joint.run(points, wanted, CLUSTER_WEIGHT, STEPS_PER_TARGET, random))
        before, labels = labels, trained.assign(points)
        if len(np.unique(labels)) < count:
            break
        fitted, taken = trained, taken + STEPS_PER_TARGET
        if np.mean(labels != before) < SETTLED_SHARE:
            break
    return fitted, taken


def _centres(weights: list[Values]) -> Centres:
    return Centres([layer.tolist() for layer in weights[: len(WIDTHS)]], weights[-1].tolist())


def _layer(random: np.random.Generator, inputs: int, outputs: int) -> Values:
    """Glorot's weights, over a last row of biases."""
    limit = np.sqrt(6 / (inputs + outputs))
    return np.vstack([random.uniform(-limit, limit, (inputs, outputs)), np.zeros(outputs)])


def _through(layers: list[Tensor], values: Tensor, slope: Tensor = 0.0) -> Tensor:
    for depth, layer in enumerate(layers):
        values = tf.maximum(values, slope * values) if depth else values
        values = values @ layer[:-1] + layer[-1]
    return values


def _soft_assignment(code: Tensor, centres: Tensor) -> Tensor:
    """Student's t with one degree of freedom."""
    nearness = 1 / (1 + tf.reduce_sum(tf.square(code[:, None] - centres), axis=2))
    return nearness / tf.reduce_sum(nearness, axis=1, keepdims=True)


def _layer_loss(weights: list[Tensor], given: Tensor, wanted: Tensor, slope: Tensor) -> Tensor:
    return tf.reduce_mean(tf.square(_through(weights, given, slope) - wanted))


def _joint_loss(weights: list[Tensor], given: Tensor, wanted: Tensor, weight: Tensor) -> Tensor:
    """`wanted` is the input from 0 to 1, beside the target distribution."""
    unit, target = wanted[:, : -len(STYLES)], wanted[:, -len(STYLES) :]
    code = _through(weights[: len(WIDTHS)], given)
    logits = _through(weights[len(WIDTHS) : -1], code)
    rebuilding = tf.reduce_sum(tf.nn.sigmoid_cross_entropy_with_logits(unit, logits), axis=1)
    ratio = tf.maximum(target, 1e-9) / _soft_assignment(code, weights[-1])
    return tf.reduce_mean(rebuilding + weight * tf.reduce_sum(target * tf.math.log(ratio), axis=1))


class _Training:
    def __init__(self, loss: Loss, weights: list[Values]) -> None:
        start = [layer.astype(np.float32) for layer in weights]
        zeros = [np.zeros_like(layer) for layer in start]
        self._adam, self._state, self._taken = _adam(loss, len(start)), [start, zeros, zeros], 0

    def run(
        self, given: Values, wanted: Values, setting: float, steps: int, random: np.random.Generator
    ) -> list[Values]:
        batches = random.integers(len(given), size=(steps, BATCH), dtype=np.int32)
        data = given.astype(np.float32), wanted.astype(np.float32)
        self._state = self._adam(self._state, *data, batches, float(setting), float(self._taken))
        self._taken += steps
        return [layer.numpy().astype(np.float64) for layer in self._state[0]]


@cache
def _adam(loss: Loss, layers: int) -> Any:
    """Adam on plain tensors, so that one graph serves all of a study's networks.

    Keras would trace one for each stage of each, which takes longer than the training.
    """

    def train(
        state: Tensor, given: Tensor, wanted: Tensor, batches: Tensor, setting: Tensor, at: Tensor
    ) -> Tensor:
        def step(index: Tensor, state: Tensor) -> Tensor:
            weights, means, squares = state
            rows = batches[index]
            cost = loss(weights, tf.gather(given, rows), tf.gather(wanted, rows), setting)
            slopes = tf.gradients(cost, weights)
            means = [0.9 * m + 0.1 * g for m, g in zip(means, slopes, strict=True)]
            squares = [0.999 * s + 0.001 * g * g for s, g in zip(squares, slopes, strict=True)]
            count = at + tf.cast(index, tf.float32) + 1
            rate = LEARNING_RATE * tf.sqrt(1 - 0.999**count) / (1 - 0.9**count)
            moves = zip(weights, means, squares, strict=True)
            weights = [w - rate * m / (tf.sqrt(s) + 1e-7) for w, m, s in moves]
            return index + 1, [weights, means, squares]

        return tf.while_loop(lambda index, _: index < tf.shape(batches)[0], step, (0, state))[1]

    table, number = tf.TensorSpec([None, None]), tf.TensorSpec([])
    rows = tf.TensorSpec([None, None], tf.int32)
    signature = [[[table] * layers] * 3, table, table, rows, number, number]
    return tf.function(train, input_signature=signature, autograph=False)
