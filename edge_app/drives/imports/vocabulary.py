"""The words and units in apps' headers. Names are compared in lower case, without accents."""
# ruff: noqa: RUF001

import re
import unicodedata
from math import degrees

from edge_app.core.units import DAY_S, GRAVITY_MPS2, KMH_PER_MPH, KMH_PER_MPS
from edge_app.sensors.nmea_fields import KMH_PER_KNOT

METRES_PER_FOOT = 0.3048


def plain(text: str) -> str:
    letters = unicodedata.normalize("NFKD", text.casefold().replace("ı", "i").replace("ł", "l"))
    bare = "".join(letter for letter in letters if not unicodedata.combining(letter))
    return unicodedata.normalize("NFC", bare)


def unit_key(text: str) -> str:
    return re.sub(r"[\s.^_]", "", plain(text))


def _units(*groups: tuple[float, str]) -> dict[str, float]:
    """Each spelling's size in our unit."""
    return {unit_key(name): size for size, names in groups for name in names.split()}


SPEED_UNITS = _units(
    (1, "km/h kmh kph kmph km/hr km/u km/t km/godz km/sa km/j км/ч км/год 公里/小时"),
    (KMH_PER_MPH, "mph mi/h mi/hr miles/h miles/hour milesperhour миль/ч"),
    (KMH_PER_MPS, "m/s mps m/sec meters/second metres/second meterspersecond м/с"),
    (KMH_PER_KNOT, "knots knot kn kt kts"),
    (KMH_PER_MPS * METRES_PER_FOOT, "ft/s"),
)
TIME_UNITS = _units(
    (
        1,
        "s sec secs second seconds sek sekunde sekunden seg segundos secondes secondi "
        "sn с сек 秒 초",
    ),
    (1e-3, "ms msec millis millisecond milliseconds мс"),
    (1e-6, "us µs microseconds"),
    (1e-9, "ns nanoseconds"),
    (60, "min minutes"),
    (3600, "h hours"),
    (DAY_S, "d day days"),
)
LENGTH_UNITS = _units((1, "m metres meters"), (0.01, "cm"), (0.001, "mm"), (METRES_PER_FOOT, "ft"))
ACCEL_UNITS = _units((1, "m/s2 mps2 m/s/s"), (GRAVITY_MPS2, "g"), (METRES_PER_FOOT, "ft/s2"))
TURN_UNITS = _units((1, "deg/s °/s dps"), (degrees(1), "rad/s"))
DEGREES = _units((1, "deg ° degrees degree grad")) | {"": 1.0}
NO_UNIT = {"": 1.0}

# A quantity's column in a drive CSV, and the units that it may come in.
QUANTITIES = {
    "speed": ("speed_kmh", SPEED_UNITS),
    "gap": ("gap_m", LENGTH_UNITS),
    "gap_valid": ("gap_valid", NO_UNIT),
    "latitude": ("latitude", DEGREES),
    "longitude": ("longitude", DEGREES),
    "speed_limit": ("speed_limit_kmh", SPEED_UNITS),
    "accel_long": ("accel_long_mps2", ACCEL_UNITS),
    "accel_lat": ("accel_lat_mps2", ACCEL_UNITS),
    "yaw_rate": ("yaw_rate_dps", TURN_UNITS),
    "steering_rate": ("steering_rate_dps", TURN_UNITS),
    "brake": ("brake", NO_UNIT),
}


def _any_of(words: str) -> re.Pattern[str]:
    return re.compile("|".join(sorted(plain(words).split(), key=len, reverse=True)))


# These match names whose spaces and marks have been taken out.
TIME = _any_of(
    "(device|local|elapsed|log|unix|epoch|date|utc)?time(stamp)?(utc|local|unix|epoch)? t utc "
    "elapsed seconds epoch (gerate|uhr)?zeit zeitstempel temps heure(del?appareil)? tiempo tempo "
    "hora(d[eo]l?dispositivo)? ora orario tijd tid aika czas cas ido zaman saat время(устройства)? "
    "час 时间 時間 時刻 시간"
)
GPS_TIME = re.compile(f"gps(?:{TIME.pattern})|(?:{TIME.pattern})(?:del?|do)?gps")
DATE = _any_of("date datum fecha data дата tarih 日期 日付")
LATITUDE = _any_of(
    "(gps)?lat(itud(e|ine)?)? breite(ngrad)? breedtegraad szerokosc(geograficzna)? enlem широта "
    "纬度 緯度 위도"
)
LONGITUDE = _any_of(
    "(gps)?(lon|lng|long|longt?itud(e|ine)?) lange(ngrad)? lengtegraad dlugosc(geograficzna)? "
    "boylam долгота 经度 経度 경도"
)
SPEED = _any_of(
    "speed velocity geschwindigkeit vitesse velocidad velocidade velocita snelheid hastighet "
    "hastighed nopeus predkosc rychlost sebesseg viteza hizi hiz brzina kecepatan скорость "
    "швидкість скорост ταχύτητα 速度 车速 車速 속도 ความเร็ว"
)
# With these, a speed is still the car's own.
OF_THE_CAR = _any_of(
    "vehicle car sensor obd(ii|2)? ecu can gps gnss current ground over ego fahrzeug du de del do "
    "la vehicule vehiculo veiculo veicolo voertuig fordons ajoneuvon pojazdu vozidla jarmu "
    "vehiculului arac автомобиля автомобіля οχήματος 车辆 車両 차량"
)
NOT_THE_CARS_SPEED = _any_of(
    "average avg mean max min(?!g) limit differen diff delta wind engine motor fan turb shaft "
    "cruise set target desired lead relative vertical climb accuracy error trip lateral "
    "durchschnitt mittl hochst moyen medi promedio gemiddeld genomsnitt medel keski sredni prumer "
    "priemer atlag ortalama средн середн макс разниц μέση 平均 最高 평균"
)
