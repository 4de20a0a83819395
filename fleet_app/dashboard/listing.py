"""A long list's sorting and paging, and the links that change them."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil
from typing import Any, TypeVar
from urllib.parse import urlencode

from fastapi import HTTPException, Request

PAGE_ROWS = 50

T = TypeVar("T")


@dataclass(frozen=True)
class Listing:
    request: Request
    count: int
    asked_page: int
    sort: str = ""  # A column, with a minus before it for the largest first.
    sortable: Sequence[str] = ("",)

    def __post_init__(self) -> None:
        if self.column not in self.sortable:
            raise HTTPException(400, f"This list sorts only by {', '.join(self.sortable)}.")

    @property
    def column(self) -> str:
        return self.sort.removeprefix("-")

    @property
    def descends(self) -> bool:
        return self.sort.startswith("-")

    @property
    def last_page(self) -> int:
        return max(1, ceil(self.count / PAGE_ROWS))

    @property
    def page(self) -> int:
        return min(max(self.asked_page, 1), self.last_page)

    @property
    def offset(self) -> int:
        return (self.page - 1) * PAGE_ROWS

    def cut(self, rows: Sequence[T]) -> Sequence[T]:
        return rows[self.offset : self.offset + PAGE_ROWS]

    def ordered(self, rows: Sequence[dict[str, Any]]) -> list[dict[str, Any]]:
        """Unknown values come last, whichever way it runs."""
        known = (row for row in rows if row[self.column] is not None)
        unknown = [row for row in rows if row[self.column] is None]
        return sorted(known, key=lambda row: row[self.column], reverse=self.descends) + unknown

    def link(self, path: str | None = None, **changes: object) -> str:
        kept = {name: value for name, value in self.request.query_params.items() if name != "page"}
        return f"{path or self.request.scope['path']}?{urlencode(kept | changes)}"

    def sort_link(self, column: str, descends_first: bool) -> str:
        descends = not self.descends if column == self.column else descends_first
        return self.link(sort=f"-{column}" if descends else column)
