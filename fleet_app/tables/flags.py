"""The rates above which a trip is flagged as dangerous."""

from typing import Annotated

import pyarrow as pa
import pyarrow.compute as pc
from msgspec import Meta, Struct

from fleet_app.tables.rates import DANGEROUS_ACCELERATIONS_PER_100KM, DANGEROUS_BRAKINGS_PER_100KM

Rate = Annotated[float, Meta(gt=0, le=1e9)]


class Thresholds(Struct, frozen=True):
    accelerations_per_100km: Rate = DANGEROUS_ACCELERATIONS_PER_100KM
    brakings_per_100km: Rate = DANGEROUS_BRAKINGS_PER_100KM
    origin: str = "the published defaults"

    def flags(self) -> dict[str, tuple[str, float]]:
        """For each flag in `trips`, its rate's column and its threshold."""
        limits = {
            "accelerations": self.accelerations_per_100km,
            "brakings": self.brakings_per_100km,
        }
        return {f"dangerous_{kind}": (f"harsh_{kind}_per_100km", at) for kind, at in limits.items()}

    def applied_to(self, trips: pa.Table) -> pa.Table:
        for flag, (rate, threshold) in self.flags().items():
            index = trips.schema.get_field_index(flag)
            is_over = pc.greater(trips[rate], threshold)
            trips = trips.set_column(index, trips.schema.field(index), is_over)
        return trips

    def describe(self) -> str:
        return (
            f"A trip is flagged as dangerous above {self.accelerations_per_100km:.2f} harsh "
            f"accelerations or {self.brakings_per_100km:.2f} harsh brakings per 100 km: "
            f"{self.origin}."
        )


DEFAULT_THRESHOLDS = Thresholds()
