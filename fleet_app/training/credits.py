"""The public datasets that training knows by name: who made each, and on what terms."""

SYNTHETIC = "synthetic"
UNNAMED = "your drives"
# Used for scores only, so that no model owes anything to them.
EVALUATION_ONLY = frozenset({"i24"})
# Every drive in these ends in a conflict, so they say little about forecasts in ordinary traffic.
NEAR_CRASHES = frozenset({"hundred-car"})

CREDITS = {
    "hundred-car": (
        "The 100-Car Naturalistic Driving Study's crashes and near-crashes. Dingus et al. 2006, "
        "Virginia Tech Transportation Institute, doi:10.15787/VTT1/CEU6RB. CC0 (reported)."
    ),
    "openacc": (
        "OpenACC platoons on the AstaZero track, mostly under adaptive cruise control. Makridis, "
        "Mattas, Anesiadou and Ciuffo, European Commission JRC, doi:10.2905/JRC.KMH3D00. "
        "CC BY 4.0 (reported)."
    ),
    "ngsim": (
        "NGSIM I-80 congestion, reconstructed from video. US Federal Highway Administration, "
        "doi:10.21949/1504477. CC BY-SA (reported)."
    ),
    "tampa-bsm": (
        "Basic Safety Messages of the Tampa Connected Vehicle Pilot. Tampa Hillsborough Expressway "
        "Authority and the US Department of Transportation. CC BY-SA 4.0 (reported)."
    ),
    "obd-kit": (
        "OBD-II logs of one Seat Leon. Marc Weber, KIT, doi:10.35097/1130. CC BY 4.0 (reported)."
    ),
    "twizy-speed-limits": (
        "One Renault Twizy in Rabat, with speed limits. Youssef Nait Malek, RSK Twizy EV Dataset. "
        "CC BY 4.0."
    ),
    "i24": (
        "Nashville commutes on I-24, from the car's own radar. CIRCLES consortium, "
        "doi:10.5281/zenodo.6366761. Scored only: never trained or tuned on."
    ),
}
