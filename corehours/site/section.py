"""What the parts of `corehours.toml` have in common."""

from datetime import date, datetime
from typing import TYPE_CHECKING, Annotated, Any

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, create_model

from corehours.measures import DIMENSIONS


def calendar_time(value: object) -> object:
    """Accepts a date or a time, and refuses all else.

    A bare number would be taken for epoch seconds, so that `from = 2024` meant 1970.
    """
    value = datetime.fromisoformat(value) if isinstance(value, str) else value
    if not isinstance(value, date) or not 1900 <= value.year < 9000:
        raise ValueError("write a date such as 2024-03-10, or a time such as 2024-03-10T08:00:00")
    return value


When = Annotated[datetime, BeforeValidator(calendar_time)]
Amount = Annotated[float, Field(ge=0, allow_inf_nan=False)]
LowerCase = Annotated[str, AfterValidator(str.lower)]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


_KEYS: dict[str, Any] = {each.name: (str | None, None) for each in DIMENSIONS} | {"gpu_type": (LowerCase | None, None)}
if TYPE_CHECKING:
    Dimensions = Section
else:
    Dimensions = create_model("Dimensions", __base__=Section, **_KEYS)
