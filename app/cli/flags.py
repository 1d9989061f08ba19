"""Command-line flags from the pydantic models that declare options and settings."""

from argparse import SUPPRESS, ArgumentParser, BooleanOptionalAction, Namespace
from collections.abc import Container
from typing import Any, get_origin

from pydantic import BaseModel, ValidationError

from app.core.errors import InvalidOption, first_problem


def add_flags(
    parser: ArgumentParser, model: type[BaseModel], title: str, only: Container[str] | None = None
) -> None:
    """Values stay text, for the model to check. A list is a flag given several times."""
    group = parser.add_argument_group(title)
    for name, field in model.model_fields.items():
        if only and name not in only:
            continue
        text = " ".join((field.description or "").split())
        if field.default not in (None, (), "", False):
            text += f" Default: {field.default}"
        how: dict[str, Any] = {"default": SUPPRESS, "help": text.replace("%", "%%")}
        if field.annotation is bool:
            how["action"] = BooleanOptionalAction if field.default else "store_true"
        elif get_origin(field.annotation) is tuple:
            how["action"] = "append"
        group.add_argument(f"--{name.replace('_', '-')}", **how)


def read_flags[Model: BaseModel](arguments: Namespace, model: type[Model]) -> Model:
    given = {name: value for name, value in vars(arguments).items() if name in model.model_fields}
    try:
        return model(**given)
    except ValidationError as error:
        path, reason = first_problem(error.errors())
        flag = f"--{path[0].replace('_', '-')}: " if path else ""
        raise InvalidOption(flag + reason) from None
