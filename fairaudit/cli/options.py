"""The flags of ``fairaudit run``, made from the one definition of the options."""

from typing import Any, Literal, get_args, get_origin

import click

from fairaudit.config import Config, flag


def config_options() -> list[click.Parameter]:
    options: list[click.Parameter] = []
    for name, field in Config.model_fields.items():
        if not isinstance(field.json_schema_extra, dict):
            continue
        repeatable = get_origin(field.annotation) in (list, dict)
        kinds = [field.annotation, *(() if repeatable else get_args(field.annotation))]
        choices = next((get_args(kind) for kind in kinds if get_origin(kind) is Literal), None)
        default = ",".join(field.default) if repeatable else field.default
        notes = [f"Default: {default}."] if default or name == "seed" else ["Repeatable."] if repeatable else []
        settings: dict[str, Any] = {"is_flag": True} if field.annotation is bool else {"multiple": True}
        settings["metavar"] = "|".join(choices) if choices else field.json_schema_extra["metavar"] or ""
        settings["type"] = click.Choice(choices, case_sensitive=False) if choices else None
        settings["callback"] = None if repeatable or field.annotation is bool else _only_once
        options.append(click.Option([flag(name)], help=" ".join([field.description or "", *notes]), **settings))
    return options


def _only_once(context: click.Context, parameter: click.Parameter, values: tuple[str, ...]) -> str | None:
    """Click would keep the last of two --label flags without a word."""
    if len(set(values)) > 1:
        raise click.BadParameter(f"it takes one value, and got {' and '.join(values)}.")
    return values[0] if values else None
