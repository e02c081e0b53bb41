"""Stages as a job file names them."""

from __future__ import annotations

from typing import Annotated, Any

from pydantic import BeforeValidator, PlainSerializer, PlainValidator, ValidationInfo

from ..settings import as_list, unknown_name
from .base import Stage

STAGES: dict[str, type[Stage]] = {}
"""The registry fills it. Some stages have stages among their settings, so this module cannot import them."""


def stage_from(given: Any, info: ValidationInfo) -> Stage:
    if isinstance(given, Stage):
        return given
    if isinstance(given, str):
        given = {given: None}
    if not isinstance(given, dict) or len(given) != 1:
        raise ValueError("a stage is its name, or `name: settings`; start each with `-`, and indent its settings")
    ((name, settings),) = given.items()
    if name.replace("-", "_") not in STAGES:
        raise unknown_name("stage", name, STAGES)
    return STAGES[name.replace("-", "_")].model_validate(
        {} if settings in (None, "") else settings, context=info.context
    )


def _described(stage: Stage) -> dict[str, Any]:
    return {stage.name: stage.model_dump(mode="json", by_alias=True, exclude_defaults=True)}


Stages = Annotated[
    tuple[Annotated[Stage, PlainValidator(stage_from), PlainSerializer(_described)], ...], BeforeValidator(as_list)
]
