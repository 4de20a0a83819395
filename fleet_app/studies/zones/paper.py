"""The paper's column names and published figures."""

from typing import NamedTuple

from msgspec import Struct

INTERVAL_S = 30
HEADWAY, GPS_SPEED, CAR_SPEED = "ME_AWS_hw_measurement_mean", "GPS_spd_mean", "ME_Car_speed_mean"
DISTANCE = "GPS_distances_sum"
# In the order of section 3.3, which matters: the RNN and CNN read them as a sequence.
PREDICTORS = {
    DISTANCE: "Trip distance",
    GPS_SPEED: "Mean speed",
    "DEM_evt_ha_lvl_L_mean": "Harsh accelerations",
    "DEM_evt_hb_lvl_L_mean": "Harsh brakings",
}


class Candidate(NamedTuple):
    column: str | None  # In the fleet's `intervals`.
    belgium: float
    uk: float


TABLE_A1 = {
    HEADWAY: Candidate("mean_headway_s", 0.4129, 0.38),
    CAR_SPEED: Candidate("mean_speed_kmh", 0.107, 0.11),
    GPS_SPEED: Candidate("mean_gps_speed_kmh", 0.0941, 0.107),
    DISTANCE: Candidate(None, 0.0936, 0.106),  # The whole trip's, so from `trips`.
    "IBI_value_mean": Candidate(None, 0.0424, 0.04),
    "ME_TSR_tsr_1_speed_median": Candidate("median_speed_limit_kmh", 0.0363, 0.049),
    "ME_AWS_tsr_level_mean": Candidate("mean_sign_warning_level", 0.0356, 0.019),
    "DEM_evt_ha_lvl_L_mean": Candidate("harsh_accelerations_low", 0.0256, 0.032),
    "DEM_evt_hb_lvl_L_mean": Candidate("harsh_brakings_low", 0.0232, 0.031),
    "DEM_evt_hc_lvl_M_mean": Candidate("harsh_cornerings_medium", 0.0202, 0.019),
    "DEM_evt_hc_lvl_L_mean": Candidate("harsh_cornerings_low", 0.0187, 0.021),
    "DEM_evt_ha_lvl_M_mean": Candidate("harsh_accelerations_medium", 0.0178, 0.016),
    "ME_AWS_time_indicator_median": Candidate("median_time_of_day", 0.0122, 0.017),
    "DEM_evt_ha_lvl_H_mean": Candidate("harsh_accelerations_high", 0.0112, 0.009),
    "DEM_evt_hc_lvl_H_mean": Candidate("harsh_cornerings_high", 0.0105, 0.008),
    "Drowsiness_level_median": Candidate(None, 0.0093, 0.009),
    "DEM_evt_hb_lvl_M_mean": Candidate("harsh_brakings_medium", 0.0076, 0.006),
    "ME_Car_wipers_median": Candidate("median_wipers", 0.0063, 0.007),
    "DEM_evt_hb_lvl_H_mean": Candidate("harsh_brakings_high", 0.0057, 0.004),
    "ME_AWS_pedestrian_dz_mean": Candidate("pedestrian_zone_share", 0.004, 0.005),
    "ME_AWS_fcw_mean": Candidate("camera_collision_share", 0.0031, 0.003),
    "ME_Car_high_beam_median": Candidate("median_high_beam", 0.0027, 0.001),
    "ME_AWS_pcw_mean": Candidate("camera_pedestrian_share", 0.0001, 0.0),
}


class PaperScores(Struct, frozen=True):
    country: str
    model: str
    accuracy: float
    precision: float
    recall: float
    false_alarm_rate: float
    f_measure: float


TABLE_3 = [
    PaperScores("Belgium", "DNN-RF", 0.98, 0.98, 0.93, 0.0096, 0.96),
    PaperScores("Belgium", "CNN-LSTM", 0.83, 0.81, 0.75, 0.175, 0.78),
    PaperScores("Belgium", "RNN-AdaBoost", 0.82, 0.88, 0.77, 0.149, 0.78),
    PaperScores("UK", "DNN-RF", 0.97, 0.98, 0.92, 0.0136, 0.95),
    PaperScores("UK", "CNN-LSTM", 0.87, 0.84, 0.85, 0.1111, 0.85),
    PaperScores("UK", "RNN-AdaBoost", 0.80, 0.79, 0.77, 0.194, 0.77),
]
TABLE_4 = {
    "Belgium": dict(zip(PREDICTORS, (0.31, 0.14, 2.0, 0.56), strict=True)),
    "UK": dict(zip(PREDICTORS, (0.58, 0.29, 2.0, 0.13), strict=True)),
}
