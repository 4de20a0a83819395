"""Keras on TensorFlow, for training and the studies: quiet, and on one thread."""

import os
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from io import StringIO
from tempfile import TemporaryFile

from edge_app.errors import SafeGapError

__all__ = ["keras", "quietly", "tf"]


@contextmanager
def quietly() -> Iterator[None]:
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
    with quietly():
        import keras
        import tensorflow as tf
except ImportError as error:
    raise SafeGapError(
        f"TensorFlow will not import ({error}); run pip install '.[train]' in the SafeGap checkout"
    ) from None

tf.get_logger().setLevel("ERROR")  # It takes a graph for each of many models for a mistake.
# One thread adds up in one order, so a seed gives the same weights every time.
tf.config.threading.set_intra_op_parallelism_threads(1)
tf.config.threading.set_inter_op_parallelism_threads(1)
