"""What every page is given, and how it answers."""

from collections import OrderedDict
from collections.abc import Callable, Hashable
from pathlib import Path
from threading import Lock
from typing import Annotated, Any, TypeAlias, TypeVar

from fastapi import Depends, Request
from fastapi.responses import HTMLResponse

from fleet_app.dashboard.access import Access
from fleet_app.dashboard.settings import Settings
from fleet_app.pages.render import render
from fleet_app.receiver.registry import Registry
from fleet_app.warehouse.warehouse import Warehouse

PACKAGE = "fleet_app.dashboard"
MOST_CACHED = 256
NAVIGATION = {  # Each entry's own address, then those of the pages under it.
    "Overview": ("/",),
    "Units": ("/units",),
    "Drivers": ("/drivers", "/driver"),
    "Trips": ("/trips", "/trip"),
    "Map": ("/map",),
    "Results": ("/results",),
    "Marked wrong": ("/wrong",),
}

T = TypeVar("T")


class Fleet:
    def __init__(self, root: Path, settings: Settings) -> None:
        self.root, self.tiles_url = root, settings.tiles_url
        self.registry = Registry(root)  # Not the receiver's, whose lock a page must never hold.
        self.access = Access(self.registry)
        self.warehouse = Warehouse(root)
        self.is_simulated = self.registry.is_simulated()
        self._cache: OrderedDict[Hashable, Any] = OrderedDict()
        self._cached_version: int | None = None
        self._lock = Lock()

    def cached(self, key: Hashable, compute: Callable[[], T]) -> T:
        """Kept in memory until the warehouse changes."""
        version = self.warehouse.version()
        with self._lock:
            if version != self._cached_version:
                self._cache.clear()
                self._cached_version = version
            if key in self._cache:
                self._cache.move_to_end(key)
                kept: T = self._cache[key]
                return kept
        value = compute()
        with self._lock:
            if version == self._cached_version:
                self._cache[key] = value
                if len(self._cache) > MOST_CACHED:
                    self._cache.popitem(last=False)
        return value


async def _fleet(request: Request) -> Fleet:
    fleet: Fleet = request.app.state.fleet
    return fleet


Site: TypeAlias = Annotated[Fleet, Depends(_fleet)]


def frame(request: Request) -> dict[str, Any]:
    """page.html's values. Only those who have logged in get the navigation."""
    values = {"simulated": request.app.state.fleet.is_simulated}
    if not request.state.logged_in:
        return values
    here = request.scope["path"]
    entries = [(name, paths[0], here in paths) for name, paths in NAVIGATION.items()]
    return values | {"navigation": entries}


def page(request: Request, package: str, template: str, /, **values: object) -> HTMLResponse:
    return HTMLResponse(render(package, template, **frame(request) | values))
