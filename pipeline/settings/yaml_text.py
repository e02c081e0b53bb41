"""YAML in which every scalar is text, so that `NO` and `007` stay what the user typed."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import yaml

from ..errors import UsageError
from ..secrecy.finding import note_variable
from . import Unquoted

KeyPath = Sequence[str | int]

QUOTE_IT = "if this is a SMARTS or other text, put it in quotes"
_QUOTED_TEXT = re.compile(r"(?:(?<=alias)|(?<=handle)) ['\"].*")
_VARIABLE = re.compile(r"\$\{(\w+)\}")


def compose(text: str, name: str) -> yaml.Node:
    try:
        root: yaml.Node | None = yaml.compose(re.sub(r"\n---\s*\Z", "\n", text), yaml.BaseLoader)
    except yaml.MarkedYAMLError as error:
        mark = _open_bracket(text) or (error.context_mark if "quoted" in str(error.context) else error.problem_mark)
        advice = "indent with spaces, not tabs" if "'\\t'" in str(error.problem) else f"check the indents; {QUOTE_IT}"
        advice = "replace the no-break spaces by plain ones" if "\xa0" in text else advice
        problem = _QUOTED_TEXT.sub("", str(error.problem))  # it may be of a password
        raise UsageError(f"{name}, line {mark.line + 1 if mark else 1}: {problem}; {advice}") from None
    except (yaml.YAMLError, RecursionError):
        raise UsageError(f"{name} is not a YAML file") from None
    if root is None:
        raise UsageError(f"{name} is empty")
    return root


def _open_bracket(text: str) -> Any:
    """An unclosed one, as in `[#6]` where `#` starts a comment, is noticed only lines later."""
    opened = []
    with suppress(yaml.YAMLError):
        for event in yaml.parse(text, yaml.BaseLoader):
            if isinstance(event, yaml.CollectionStartEvent):
                opened.append(event.start_mark if event.flow_style else None)
            elif isinstance(event, yaml.CollectionEndEvent):
                opened.pop()
    return opened[-1] if opened else None


def plain(node: yaml.Node, name: str, ancestors: tuple[yaml.Node, ...] = ()) -> Any:
    """Dicts, lists and texts, with `${NAME}` taken from the environment. `name` is the file's, for messages."""
    place = f"{name}, line {node.start_mark.line + 1}"
    if not node.tag.startswith("tag:yaml.org") or node in ancestors:
        raise UsageError(f"{place}: YAML gives a leading `!` or `*` a meaning of its own; {QUOTE_IT}")
    if isinstance(node, yaml.ScalarNode):
        text = _VARIABLE.sub(lambda found: _variable(found[1], place, _is_argument(node, ancestors)), node.value)
        return text if node.style else Unquoted(text) if node.value else None
    if isinstance(node, yaml.SequenceNode):
        return [plain(item, name, (*ancestors, node)) for item in node.value]
    mapping: dict[str, Any] = {}
    for key, value in node.value:
        if not isinstance(key, yaml.ScalarNode):
            raise UsageError(f"{place}: YAML reads this as a key; {QUOTE_IT}")
        if key.value in mapping:
            raise UsageError(f"{name}, line {key.start_mark.line + 1}: `{key.value}` is given twice")
        mapping[key.value] = plain(value, name, (*ancestors, node))
    return mapping


def _is_argument(node: yaml.Node, ancestors: tuple[yaml.Node, ...]) -> bool:
    entries = (entry for each in ancestors if isinstance(each, yaml.MappingNode) for entry in each.value)
    return any(key.value == "args" and value in (*ancestors, node) for key, value in entries)


def _variable(variable: str, place: str, is_argument: bool) -> str:
    if variable not in os.environ:
        raise UsageError(f"{place}: the environment variable {variable} is not set")
    note_variable(variable, os.environ[variable], is_argument)
    return os.environ[variable]


def line_of(node: yaml.Node, keys: KeyPath) -> int:
    """The line of as much of the path as the file has; bare settings and stage names leave gaps on either side."""
    line = node.start_mark.line
    for key in keys:
        if isinstance(node, yaml.SequenceNode) and isinstance(key, int) and key < len(node.value):
            node = node.value[key]
            line = node.start_mark.line
        elif isinstance(node, yaml.MappingNode):
            inner = node.value[0][1] if len(node.value) == 1 else None
            entries = node.value + (inner.value if isinstance(inner, yaml.MappingNode) else [])
            line, node = next(((k.start_mark.line, value) for k, value in entries if k.value == key), (line, node))
    return int(line) + 1
