"""Files of pharmacophores: CDK's XML, or YAML."""

from __future__ import annotations

import io
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any
from xml.sax import ContentHandler, SAXParseException
from xml.sax.xmlreader import AttributesImpl

from defusedxml import DefusedXmlException
from defusedxml.sax import make_parser
from pydantic import ValidationError
from pydantic_core import ErrorDetails

from ...errors import UsageError
from ...settings import yaml_text
from ...storage.location import Location
from ..chemistry.query_files import read_small_file
from .settings import Definitions, Keys

_RANGES = {"distanceConstraint": "distances", "angleConstraint": "angles"}
_CHILDREN = {
    "": ("pharmacophoreContainer",),
    "pharmacophoreContainer": ("group", "pharmacophore"),
    "pharmacophore": ("group", *_RANGES),
    **dict.fromkeys(_RANGES, ("groupRef",)),
}
_ATTRIBUTES = {
    "pharmacophoreContainer": ("version",),
    "pharmacophore": ("name",),
    "group": ("id",),
    "groupRef": ("id",),
    **dict.fromkeys(_RANGES, ("lower", "upper", "units")),
}


def read_definitions(path: str) -> Definitions:
    name, text = Location.of(path).name, read_small_file(path)
    read = _read_xml if text.lstrip().startswith("<") else _read_yaml
    settings, line_of = read(text, name)
    try:
        return Definitions.model_validate(settings)
    except ValidationError as invalid:
        error = invalid.errors()[0]
        line = line_of([*error["loc"], error.get("ctx", {}).get("key", "")])
        raise UsageError(f"{name}, line {line}: {_worded(error)}") from None


def _worded(error: ErrorDetails) -> str:
    if error["type"] == "unknown":
        return error["msg"]
    problems = {
        "missing": "is missing",
        "string_type": f"must be text; {yaml_text.QUOTE_IT}",
        "decimal_parsing": f"must be a number such as 4.5, not `{error['input']}`",
        **dict.fromkeys(("model_type", "dict_type"), "must have `key: value` settings"),
    }
    key = [key for key in error["loc"] if isinstance(key, str)][-1]
    return f"`{key}` {problems.get(error['type'], error['msg'].removeprefix('Input '))}"


def _read_yaml(text: str, name: str) -> tuple[Any, Callable[[yaml_text.KeyPath], int]]:
    if (name.lower().endswith(".xml") and text.strip()) or "\nM  END" in text:
        raise UsageError(f"{name} is not a pharmacophore query in CDK's XML or in YAML; the query comes first")
    root = yaml_text.compose(text, name)
    settings = yaml_text.plain(root, name)
    if not isinstance(settings, dict):
        raise UsageError(f"{name} is not a pharmacophore query, which has keys such as `groups:` and `distances:`")
    return settings, partial(yaml_text.line_of, root)


def _read_xml(text: str, name: str) -> tuple[Any, Callable[[yaml_text.KeyPath], int]]:
    translator = _Translator()
    parser = make_parser()
    parser.setContentHandler(translator)
    try:
        parser.parse(io.StringIO(text))
    except SAXParseException as error:
        advice = "; in XML, a SMARTS's & is written &amp;" if "&" in text.split("\n")[translator.line() - 1] else ""
        raise UsageError(f"{name}, line {error.getLineNumber()}: invalid XML: {error.getMessage()}{advice}") from None
    except DefusedXmlException:
        raise UsageError(f"{name}, line {translator.line()}: XML entities and external files are not read") from None
    except UsageError as error:
        raise UsageError(f"{name}, line {translator.line()}: {error}") from None
    return translator.settings, translator.line_of


@dataclass
class _Element:
    tag: str
    keys: Keys
    settings: dict[str, Any]
    """Where its children go; for a group, where its text goes."""


@dataclass
class _Translator(ContentHandler):
    """Makes of CDK's XML the settings that YAML would give, and notes the line of each."""

    settings: dict[str, Any] = field(default_factory=dict)
    _lines: dict[Keys, int] = field(default_factory=dict)
    _open: list[_Element] = field(default_factory=list)
    _locator: Any = None

    def line(self) -> int:
        return int(self._locator.getLineNumber())

    def line_of(self, keys: Sequence[str | int]) -> int:
        paths = (tuple(keys[:length]) for length in range(len(keys), -1, -1))
        return next(self._lines[path] for path in paths if path in self._lines)

    def startElement(self, name: str, attrs: AttributesImpl) -> None:
        parent = self._open[-1] if self._open else _Element("", (), self.settings)
        if name not in (allowed := _CHILDREN.get(parent.tag, ())):
            raise UsageError(f"<{name}> does not belong here; expected {' or '.join(allowed) or 'no element'}")
        self._open.append(_child(parent, name, _known_attributes(name, attrs)))
        self._lines[self._open[-1].keys] = self.line()

    def endElement(self, name: str) -> None:
        self._open.pop()

    def characters(self, content: str) -> None:
        element = self._open[-1]
        if element.tag == "group":
            element.settings[str(element.keys[-1])] += content
        elif content.strip():
            raise UsageError(f"<{element.tag}> cannot hold the text `{content.strip()[:40]}`")


def _known_attributes(tag: str, given: AttributesImpl) -> dict[str, str]:
    """A mistyped `upper` would otherwise ask for an exact distance."""
    ours = {
        name: value.strip() for name, value in given.items() if ":" not in name and name not in ("xmlns", "description")
    }
    if unknown := [name for name in ours if name not in _ATTRIBUTES[tag]]:
        raise UsageError(f"<{tag}> has no attribute `{unknown[0]}`, only {', '.join(_ATTRIBUTES[tag])}")
    if "id" in _ATTRIBUTES[tag] and not ours.get("id"):
        raise UsageError(f"<{tag}> needs an `id`")
    return ours


def _child(parent: _Element, tag: str, attributes: dict[str, Any]) -> _Element:
    if not parent.tag:
        return _Element(tag, (), parent.settings)
    if tag == "group":
        groups, name = parent.settings.setdefault("groups", {}), attributes["id"]
        if name in groups:
            raise UsageError(f"the group `{name}` is defined twice")
        groups[name] = ""
        return _Element(tag, (*parent.keys, "groups", name), groups)
    key = {**_RANGES, "pharmacophore": "pharmacophores", "groupRef": "between"}[tag]
    if tag in _RANGES:
        attributes["between"] = []
    siblings = parent.settings.setdefault(key, [])
    siblings.append(attributes["id"] if tag == "groupRef" else attributes)
    return _Element(tag, (*parent.keys, key, len(siblings) - 1), attributes)
