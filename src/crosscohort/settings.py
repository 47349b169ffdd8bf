"""The base of every group of settings in a parameter file."""

from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from crosscohort.errors import UserError, unknown


class Settings(BaseModel):
    """Immutable, and strict about unknown keys. Field docstrings become the manual."""

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        coerce_numbers_to_str=True,
        use_attribute_docstrings=True,
        defer_build=True,
    )

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, values: Any) -> Any:
        if isinstance(values, dict) and cls.model_config["extra"] == "forbid":
            for key in values:
                if key not in cls.model_fields:
                    raise unknown("key", key, cls.model_fields)
        return values

    @classmethod
    def parse(cls, values: Any, where: str = "") -> Self:
        """Validate, and turn the first problem into one plain message."""
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            problem = error.errors()[0]
            message = problem["msg"].removeprefix("Value error, ")
            if problem["type"] not in ("value_error", "missing"):
                message += f", not {problem['input']!r:.60}."
            place = ".".join(filter(None, [where, *map(str, problem["loc"])]))
            raise UserError(f"{place}: {message}" if place else message) from None

    def replace(self, **changes: Any) -> Self:
        """A validated copy with some fields changed."""
        return self.parse({name: getattr(self, name) for name in self.model_fields_set} | changes)
