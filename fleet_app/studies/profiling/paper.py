"""What the paper measured on its own 30 drivers (Table 6)."""

from msgspec import Struct

# By segment length in seconds and model, in the order of Published's fields.
TABLE_6_PERCENT = {
    (1, "DNN"): (96.3, 93.6, 92.2, 94.4, 93.1),
    (1, "RNN"): (93.9, 93.1, 91.8, 93.6, 92.6),
    (1, "CNN"): (97.0, 94.3, 93.3, 94.3, 93.8),
    (2, "DNN"): (95.4, 93.3, 90.3, 94.0, 92.0),
    (2, "RNN"): (92.2, 92.8, 90.7, 90.9, 90.8),
    (2, "CNN"): (96.7, 96.1, 94.4, 96.0, 95.2),
    (3, "DNN"): (93.7, 92.6, 90.8, 93.5, 91.9),
    (3, "RNN"): (91.1, 91.1, 89.3, 91.2, 90.1),
    (3, "CNN"): (95.7, 93.9, 92.3, 94.4, 93.2),
    (4, "DNN"): (93.6, 93.4, 91.2, 92.5, 91.8),
    (4, "RNN"): (91.2, 92.8, 90.4, 91.8, 91.1),
    (4, "CNN"): (96.1, 93.6, 90.7, 94.5, 92.4),
    (5, "DNN"): (92.2, 91.6, 90.0, 90.1, 90.4),
    (5, "RNN"): (90.8, 91.2, 89.5, 90.3, 89.9),
    (5, "CNN"): (95.1, 95.1, 94.2, 94.4, 94.3),
    (6, "DNN"): (92.2, 90.4, 87.0, 90.6, 88.5),
    (6, "RNN"): (91.0, 90.9, 88.9, 88.1, 88.4),
    (6, "CNN"): (90.5, 92.9, 89.8, 94.4, 91.6),
    (7, "DNN"): (91.8, 90.6, 90.0, 87.5, 88.6),
    (7, "RNN"): (89.0, 90.1, 89.0, 87.5, 88.2),
    (7, "CNN"): (94.6, 94.0, 92.2, 94.3, 93.1),
    (8, "DNN"): (92.5, 90.0, 87.0, 88.2, 87.5),
    (8, "RNN"): (89.7, 90.0, 87.0, 88.3, 87.6),
    (8, "CNN"): (95.9, 95.5, 93.5, 95.4, 94.5),
    (9, "DNN"): (91.2, 82.8, 80.1, 82.9, 81.5),
    (9, "RNN"): (90.3, 84.7, 81.7, 82.7, 82.1),
    (9, "CNN"): (95.3, 90.3, 87.0, 90.9, 88.4),
    (10, "DNN"): (92.9, 90.6, 88.6, 87.0, 87.8),
    (10, "RNN"): (90.2, 91.9, 90.1, 88.9, 90.0),
    (10, "CNN"): (94.8, 94.8, 94.6, 91.9, 93.2),
}


class Published(Struct, frozen=True):
    segment_s: int
    model: str
    training_accuracy: float
    accuracy: float
    precision: float
    recall: float
    f_measure: float


def table_6() -> list[Published]:
    """As shares of 1, like our own scores."""
    return [
        Published(segment_s, model, *(round(percent / 100, 3) for percent in figures))
        for (segment_s, model), figures in TABLE_6_PERCENT.items()
    ]
