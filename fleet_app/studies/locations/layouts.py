"""The two layouts of track files."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Layout:
    name: str
    credit: str
    columns: dict[str, str]  # In the file's order, each with a pattern for its heading.
    classes: dict[int, str]


CHENNAI = Layout(
    "Chennai layout",
    "The layout of Kanagaraj, Asaithambi, Toledo and Lee 2015. The data's source is not on record.",
    {
        "vehicle": r"^(veh(icle)? ?)?(n(o|r|um|umber)|id)?$",
        "type": r"type|class",
        "time": r"^time",
        "length": r"^(veh\w* )?length",
        "width": r"^(veh\w* )?width",
        "long position": r"^lon.*(pos|dist)",
        "long speed": r"^lon.*(speed|vel)",
        "long acceleration": r"^lon.*acc",
        "lat position": r"^lat.*(pos|dist)",
        "lat speed": r"^lat.*(speed|vel)",
        "lat acceleration": r"^lat.*acc",
        "flag": r"flag",
    },
    {1: "motorcycle", 2: "car", 3: "bus", 4: "truck", 5: "light commercial", 6: "auto-rickshaw"},
)
APOLLOSCAPE = Layout(
    "ApolloScape",
    "Urban traffic in China, tracked from a moving car. Ma et al. 2019, Baidu. For research use.",
    {
        "frame": r"^frame",
        "vehicle": r"^(object ?)?id$",
        "type": r"type|class",
        **{axis: rf"^(position ?)?{axis}\b" for axis in "xyz"},
        **{name: name for name in ("length", "width", "height", "heading")},
    },
    {1: "small vehicle", 2: "large vehicle", 3: "pedestrian", 4: "two-wheeler", 5: "other"},
)
