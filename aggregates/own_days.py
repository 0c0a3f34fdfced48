"""Days that start when and where each person says, as `fatigue` and `stage` count them."""

from __future__ import annotations

from attrs import frozen

from inner_os.machine import PerDay

DAYS = PerDay("04:00", starts_from="day_starts", zone_from="zone")
LOCAL_ZONE = "local"


@frozen
class SetDay:
    """When the person's days start, and in which zone. What is left out stays as it is."""

    starts: str | None = None
    zone: str | None = None

    def __attrs_post_init__(self) -> None:
        PerDay(*self.replacing(DAYS.starts, None))

    def replacing(self, starts: str, zone: str | None) -> tuple[str, str | None]:
        """The start and the zone afterwards. None is the local zone."""
        zone = zone if self.zone is None else self.zone
        return starts if self.starts is None else self.starts, None if zone == LOCAL_ZONE else zone
