"""Job files, and changes to them from the command line."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from ..errors import UsageError
from ..settings import FromCommandLine, Settings, Unquoted, as_list
from ..settings.yaml_text import QUOTE_IT, KeyPath, compose, line_of, plain
from ..stages.base import Stage
from ..stages.inputs import Input
from ..stages.registry import STAGES
from .model import Branch, Job, Output

_NULLS = ("null", "~")
_BARE_SETTINGS: dict[str, type[Settings]] = {"input": Input, "output": Output, **STAGES}


def load_job(path: str, changes: Sequence[tuple[str, Any]] = ()) -> Job:
    """`changes` are dotted keys with the values that replace the file's. A value that is a stage is added."""
    from ..stages.chemistry.query_files import read_small_file
    from ..storage.location import Location

    name = Location.of(path).name
    root = compose(read_small_file(path), name)
    settings = plain(root, name)
    if not isinstance(settings, dict):
        raise UsageError(f"{name} is not a job file, which has keys such as `input:` and `stages:`")
    settings = {key: value for key, value in settings.items() if not (isinstance(value, Unquoted) and value in _NULLS)}
    for key, value in changes:
        apply_change(settings, key, value)

    def place(keys: KeyPath) -> str:
        changed = any(key.partition(".")[0] == keys[0] for key, _ in changes) if keys else False
        return f"{name}, line {line_of(root, keys)}" + (" (or the command line)" if changed else "")

    job = validate_job(settings, place, path.rpartition("/")[0] if "://" in path else str(Path(path).parent))
    return job.read_from(Location.of(path).url)


def validate_job(
    settings: dict[str, Any],
    place: Callable[[KeyPath], str],
    folder: str = "",
    spell: Callable[[str], str] = "`{}`".format,
) -> Job:
    """`place` and `spell` say where a setting is, and what the user calls it."""
    try:
        return Job.model_validate(settings, context={"folder": "" if folder == "." else folder})
    except ValidationError as invalid:
        error = invalid.errors()[0]
        keys = [*error["loc"], *([error["ctx"]["key"]] if error["type"] == "unknown" else [])]
        raise UsageError(": ".join(filter(None, (place(keys), _complaint(error, spell))))) from None


def _complaint(error: ErrorDetails, spell: Callable[[str], str]) -> str:
    key = next((spell(key) for key in reversed(error["loc"]) if isinstance(key, str)), "the job")
    match error["type"]:
        case "unknown":
            return error["msg"]
        case "missing":
            return f"{key} is missing"
        case "string_type" if isinstance(error["input"], list | dict):
            return f"{key} must be text, but YAML reads this as a list or mapping; {QUOTE_IT}"
        case "model_type":
            return f"{key} must have `key: value` settings"
        case "value_error":
            return f"{key}: {error['ctx']['error']}"
    return f"{key}: {error['msg'][0].lower()}{error['msg'][1:]}".replace("input should", "should")


def parse_stage(text: str, flag: str) -> Stage:
    """One stage in a job file's words. Its paths start from the current folder."""
    given = plain(compose(text, flag), flag)
    try:
        return Branch.model_validate({"stages": [given]}).stages[0]
    except ValidationError as invalid:
        raise UsageError(
            f"{flag}: {_complaint(invalid.errors()[0], '`{}`'.format).removeprefix('`stages`: ')}"
        ) from None


def parse_change(assignment: str) -> tuple[str, Any]:
    key, is_assignment, value = assignment.partition("=")
    if not is_assignment or not key:
        raise UsageError("--set takes key=value, such as --set cluster.workers=4")
    return key.strip(), FromCommandLine(value) if value else None


def apply_change(settings: dict[str, Any], dotted: str, value: Any) -> None:
    if isinstance(value, Stage):
        return _append_stage(settings, value)
    keys = dotted.split(".")
    if keys[0] in STAGES and keys[0] not in Job.model_fields:
        keys.insert(0, "stages")
    if keys[0] == "cluster" and keys[1:2] in (["workers"], ["scheduler"], ["scheduler_file"]):
        same_kind = ("wait", "dashboard") if keys[1] == "workers" else ("wait", "tls")
        cluster = settings.get("cluster")
        settings["cluster"] = {key: cluster[key] for key in same_kind if key in cluster} if cluster else {}
    if dotted == "cluster.dashboard" and isinstance(cluster := settings.get("cluster"), dict):
        settings["cluster"] = {key: cluster[key] for key in ("workers", "wait") if key in cluster}
    if dotted == "output.path" and isinstance(settings.get("output"), dict) and "database" in settings["output"]:
        del settings["output"]
    return _assign(settings, keys, value, dotted)


def _append_stage(settings: dict[str, Any], stage: Stage) -> None:
    if settings.get("branches"):
        raise UsageError("--then cannot tell which of the job's branches is meant; add the stage in the job file")
    settings["stages"] = [*as_list(settings.get("stages") or []), stage]


def _assign(holder: Any, keys: list[str], value: Any, dotted: str) -> None:
    key, *deeper = keys
    if isinstance(holder, list):
        if not key.isdecimal():
            return _assign_by_name(holder, keys, value, dotted)
        if int(key) >= len(holder):
            raise UsageError(f"--set {dotted}: that list has {len(holder)} items, counted from 0")
    slot: Any = int(key) if isinstance(holder, list) else key
    current = holder[slot] if isinstance(holder, list) else holder.get(key)
    main = _BARE_SETTINGS[key].main if key in _BARE_SETTINGS else None
    if not deeper and not (main and value and isinstance(current, dict)):
        holder[slot] = value
        return None
    if not isinstance(current, dict) and not (isinstance(current, list) and key not in STAGES):
        holder[slot] = current = {} if current is None else {main: current} if main else {current: None}
    return _assign(current, deeper or [str(main)], value, dotted)


def _assign_by_name(items: list[Any], keys: list[str], value: Any, dotted: str) -> None:
    """Change the stage of that name, or a setting of every input."""
    if keys[0] in Input.model_fields:
        items[:] = [{**(item if isinstance(item, dict) else {"path": item}), keys[0]: value} for item in items]
        return
    places = [place for place, item in enumerate(items) if keys[0] in (item if isinstance(item, dict) else [item])]
    if len(places) != 1:
        raise UsageError(
            f"--set {dotted}: the job has {len(places)} `{keys[0]}` stages; name one as stages.N.{keys[0]}"
        )
    _assign(items, [str(places[0]), *keys], value, dotted)
