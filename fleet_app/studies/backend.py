"""Keras on TensorFlow for the studies: quiet, and on one thread."""

import os
import sys
from tempfile import TemporaryFile

from edge_app.errors import SafeGapError

__all__ = ["keras", "tf"]

os.environ["KERAS_BACKEND"] = "tensorflow"
os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")

# While it loads, TensorFlow's C++ side logs to descriptor 2, whatever its log level is set to.
sys.stderr.flush()
_stderr = os.dup(2)
try:
    with TemporaryFile() as _sink:
        os.dup2(_sink.fileno(), 2)
        import keras
        import tensorflow as tf
except ImportError as error:
    raise SafeGapError(
        f"TensorFlow will not import ({error}); run pip install '.[train]' in the SafeGap checkout"
    ) from None
finally:
    os.dup2(_stderr, 2)
    os.close(_stderr)

tf.get_logger().setLevel("ERROR")  # It takes a graph for each of many models for a mistake.
# One thread adds up in one order, so a seed gives the same weights every time.
tf.config.threading.set_intra_op_parallelism_threads(1)
tf.config.threading.set_inter_op_parallelism_threads(1)
