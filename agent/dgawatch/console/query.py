"""One request's parameters and its view of the store."""

from dataclasses import dataclass
from datetime import datetime
from typing import Annotated

from pydantic import AwareDatetime, BaseModel, Field
from starlette.exceptions import HTTPException

from dgawatch.payloads import Status
from dgawatch.settings import Settings
from dgawatch.storage.reading import LAST, StoreReader

MAX_ROWS = 1000
Seconds = Annotated[int, Field(ge=-(10**11), le=10**11)]


class Parameters(BaseModel, frozen=True, defer_build=True):
    transformer: str | None = None
    start: Seconds | AwareDatetime | None = Field(default=None, union_mode="left_to_right")
    end: Seconds | AwareDatetime | None = Field(default=None, union_mode="left_to_right")
    days: int | None = Field(default=None, ge=1, le=100 * 365)
    before: int = Field(default=LAST, ge=0, le=LAST)
    offset: int = Field(default=0, ge=0)
    limit: int = Field(default=100, ge=1, le=MAX_ROWS)
    find: str = ""


def seconds(time: int | datetime | None, default: int) -> int:
    return default if time is None else time if isinstance(time, int) else int(time.timestamp())


@dataclass(frozen=True)
class Query:
    settings: Settings
    store: StoreReader
    asked: Parameters

    def status(self) -> Status:
        if self.asked.transformer is None:
            raise HTTPException(400, "transformer: give its name")
        status = self.store.status(self.asked.transformer)
        if status is None:
            raise HTTPException(404, f"No transformer named {self.asked.transformer} is watched here.")
        return status
