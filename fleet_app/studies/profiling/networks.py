"""The paper's three networks and their training (section 5.6).

It states ReLU, a softmax output, dropout, cross-entropy, the optimisers, their learning rate and
early stopping. Every size here is ours.
"""

from typing import Any

import numpy as np

from fleet_app.keras_backend import keras, tf
from fleet_app.studies.metrics import Labels
from fleet_app.studies.profiling.results import Learning, Plan
from fleet_app.studies.scaling import Floats
from fleet_app.studies.stopping import EarlyStopping

LEARNING_RATE = 0.001
DROPOUT = 0.1


class Network:
    def __init__(self, kind: str, shape: tuple[int, ...], seed: int) -> None:
        keras.backend.clear_session()
        keras.utils.set_random_seed(seed)
        self._rng = np.random.default_rng(seed)
        # The softmax is in the loss, where it cannot overflow. It never changes which class wins.
        self._model = keras.Sequential(
            [
                keras.Input(shape),
                *_hidden_layers(kind),
                keras.layers.Dropout(DROPOUT),
                keras.layers.Dense(2),
            ]
        )
        optimiser = keras.optimizers.Nadam if kind == "DNN" else keras.optimizers.Adam
        self._optimiser = optimiser(LEARNING_RATE)
        self._optimiser.build(self._model.trainable_variables)

    def fit(
        self, train: tuple[Floats, Labels], validation: tuple[Floats, Labels], plan: Plan
    ) -> Learning:
        """Keeps the weights of the epoch with the least validation loss."""
        # A whole epoch is one graph call: Keras's own loop costs more than these small steps do.
        run_epoch = tf.function(self._run_epoch)
        validation_loss = tf.function(lambda: self._loss(*validation, training=False))
        inputs, labels = train
        training_losses: list[float] = []
        stopping = EarlyStopping(plan.patience_epochs)
        best, best_weights = 0, None
        for epoch in range(plan.max_epochs):
            order = self._rng.permutation(len(labels))
            training_losses.append(float(run_epoch(inputs[order], labels[order], plan.batch)))
            if stopping.record(epoch, float(validation_loss())):
                best, best_weights = epoch, self._model.get_weights()
            if stopping.is_out_of_patience:
                break
        self._model.set_weights(best_weights)
        return Learning(self._model.count_params(), best + 1, training_losses, stopping.losses)

    def predict(self, inputs: Floats) -> Labels:
        logits = np.asarray(self._model(inputs, training=False))
        return np.asarray(logits[:, 1] >= logits[:, 0])

    def _run_epoch(self, inputs: Any, labels: Any, batch: int) -> Any:
        weights = self._model.trainable_variables
        total = tf.constant(0.0)
        for start in tf.range(0, len(labels), batch):
            batch_labels = labels[start : start + batch]
            with tf.GradientTape() as tape:
                loss = self._loss(inputs[start : start + batch], batch_labels, training=True)
            self._optimiser.apply(tape.gradient(loss, weights), weights)
            total += loss * tf.cast(tf.size(batch_labels), tf.float32)
        return total / len(labels)

    def _loss(self, inputs: Any, labels: Any, training: bool) -> Any:
        """Over a softmax of two, this is binary cross-entropy."""
        logits = self._model(tf.convert_to_tensor(inputs), training=training)
        classes = tf.cast(labels, tf.int32)
        return tf.reduce_mean(tf.nn.sparse_softmax_cross_entropy_with_logits(classes, logits))


def _hidden_layers(kind: str) -> list[Any]:
    layers = keras.layers
    if kind == "DNN":
        first = [layers.Flatten(), layers.Dense(64, "relu"), layers.Dense(32, "relu")]
    elif kind == "RNN":
        # Many to one, and plain: the paper leaves LSTMs to future work.
        first = [layers.SimpleRNN(32, activation="relu", unroll=True)]
    else:
        first = [
            layers.Conv1D(32, 2, padding="same", activation="relu"),
            layers.MaxPooling1D(2, padding="same"),
            layers.Flatten(),
        ]
    return [*first, layers.Dense(32, "relu")]
