"""Plain values of TOML and JSON to dataclasses, by pydantic, with errors in a user's words."""

from functools import cache
from typing import Annotated, Any, TypeAlias, TypeVar

from annotated_types import Ge, Interval

T = TypeVar("T")
Count: TypeAlias = Annotated[int, Ge(0)]
Amount: TypeAlias = Annotated[float, Ge(0)]
SmallCount: TypeAlias = Annotated[int, Interval(ge=0, lt=1 << 30)]  # sums of them stay within 32 bits

_EXPECTED = {"int": "a whole number", "bool": "true or false", "tuple": "a list", "dataclass": "a table"}


class InvalidValueError(ValueError):
    def __init__(self, place: tuple[int | str, ...], complaint: str | None) -> None:
        """No complaint means that there is no such key."""
        self.key = "".join(f"[{step + 1}]" if isinstance(step, int) else f".{step}" for step in place).lstrip(".")
        self.complaint = complaint
        super().__init__(f"{self.key} {complaint}".strip() if complaint else f"there is no key {self.key}")


@cache
def _adapter(kind: Any) -> Any:
    from pydantic import TypeAdapter

    return TypeAdapter(tuple[kind], config={"extra": "forbid"})  # a dataclass takes a config only from around it


def validated(kind: type[T], value: Any) -> T:
    from pydantic import ValidationError

    try:
        result: T = _adapter(kind).validate_python([value])[0]  # type: ignore[arg-type]
    except ValidationError as errors:
        error = errors.errors()[0]
        family = error["type"].partition("_")[0]
        message = error["msg"].removeprefix("Value error, ").replace("Input should", "must")
        message = f"must be {_EXPECTED[family]}" if family in _EXPECTED else message
        complaint = {"unexpected": None, "missing": "must be given"}.get(family, message)
        raise InvalidValueError(error["loc"][1:], complaint) from None
    return result
