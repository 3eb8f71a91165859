"""The validated record, and the types of its values, that analysis files and saved files share."""

import math
import re
from typing import Annotated, Any, ClassVar

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainSerializer,
    SerializerFunctionWrapHandler,
    StrictFloat,
    StrictInt,
    model_serializer,
    model_validator,
)

from partonic.errors import nearest


def _check_name(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]*", name):
        raise ValueError(f"{name!r} must start with a letter and hold only letters, digits and _")
    return name


def check_two(value: Any) -> Any:
    if not isinstance(value, list | tuple) or len(value) != 2:
        raise ValueError(f"expected [lower, upper], not {value!r}; an open end is written inf")
    return value


def _check_order(interval: tuple[float, float]) -> tuple[float, float]:
    if not interval[0] < interval[1]:
        raise ValueError(f"the lower end must be below the upper, not {list(interval)}")
    return interval


def _number_as_text(value: Any) -> Any:
    return repr(float(value)) if type(value) in (int, float) else value


def _whole_number(value: Any) -> Any:
    return int(value) if type(value) is float and value.is_integer() else value


def one_of(*choices: str) -> BeforeValidator:
    """Accept a choice in any case."""
    spellings = {choice.lower(): choice for choice in choices}

    def choose(value: Any) -> str:
        if str(value).lower() not in spellings:
            raise ValueError(f"{value!r} is not a choice. {nearest(str(value), choices)}")
        return spellings[str(value).lower()]

    return BeforeValidator(choose)


Name = Annotated[str, AfterValidator(_check_name)]
Finite = Annotated[StrictFloat, Field(allow_inf_nan=False)]
Positive = Annotated[Finite, Field(gt=0)]
NonNegative = Annotated[Finite, Field(ge=0)]
Formula = Annotated[str, BeforeValidator(_number_as_text)]
# JSON has no infinity, so saved files spell it as text.
Bound = Annotated[
    StrictFloat,
    BeforeValidator(lambda value: float(value) if value in ("inf", "-inf") else value),
    PlainSerializer(lambda value: value if math.isfinite(value) else str(value)),
]
Interval = Annotated[tuple[Bound, Bound], BeforeValidator(check_two), AfterValidator(_check_order)]
Whole = Annotated[StrictInt, BeforeValidator(_whole_number)]


class Table(BaseModel):
    """A frozen record that refuses unknown keys."""

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)
    LATER_KEYS: ClassVar[tuple[str, ...]] = ()
    """Saved only if they are set, so that a file which uses none stays within its first format."""

    @model_serializer(mode="wrap")
    def _without_unused_keys(self, serialise: SerializerFunctionWrapHandler) -> dict[str, Any]:
        fields = type(self).model_fields
        unused = [key for key in self.LATER_KEYS if getattr(self, key) == fields[key].default]
        return {key: value for key, value in serialise(self).items() if key not in unused}

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, data: Any) -> Any:
        if not isinstance(data, dict | Table):
            raise ValueError(f"expected a table, not {data!r:.60}")
        for key in data if isinstance(data, dict) else ():
            if key not in cls.model_fields:
                raise ValueError(f"unknown key {key!r}. {nearest(key, cls.model_fields)}")
        return data
