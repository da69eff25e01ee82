"""Reads snowdock.yaml, and reports each mistake with its key and its fix."""

from __future__ import annotations

import re
from collections.abc import Hashable, Iterator, Mapping
from contextlib import suppress
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import yaml
from pydantic import ValidationError

from snowdock.config.model import Config
from snowdock.errors import UsageError

DEFAULT_PATH = Path("snowdock.yaml")


class PlainLoader(yaml.SafeLoader):
    """Keeps 18:00, 007, 1.10 and `on` as text, which YAML 1.1 would convert, and rejects a duplicate key."""

    yaml_implicit_resolvers: dict[Any, Any] = {}  # noqa: RUF012

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Hashable, Any]:
        seen = set()
        for key, _ in node.value:
            if str(key.value) in seen:
                raise yaml.MarkedYAMLError(problem=f"{key.value} comes twice. Remove one", problem_mark=key.start_mark)
            seen.add(str(key.value))
        return super().construct_mapping(node, deep)


SCALAR_PATTERNS = {
    "null": "~|null|",
    "bool": "(?i:true|false)",
    "int": "0|-?[1-9][0-9]*",
    "float": r"-?(0|[1-9][0-9]{0,10})\.[0-9]{0,3}[1-9]",  # only numbers that a float prints exactly as typed
    "merge": "<<",
}
for _tag, _pattern in SCALAR_PATTERNS.items():
    PlainLoader.add_implicit_resolver(f"tag:yaml.org,2002:{_tag}", re.compile(f"({_pattern})$"), None)


def read_config(path: Path | str = DEFAULT_PATH) -> Config:
    try:
        text = Path(path).read_text(encoding="utf-8-sig")
        if found := re.search(r"^ *\xa0|:\xa0", text, re.MULTILINE):  # YAML's own error for this is misleading
            line = text.count("\n", 0, found.end()) + 1
            raise UsageError(f"{path}: line {line} has a no-break space, as pasted from a web page. Type a plain one.")
        data = yaml.load(text, PlainLoader)
    except FileNotFoundError:
        raise UsageError(f"{path} does not exist. `snowdock init` writes one.") from None
    except UnicodeDecodeError:
        raise UsageError(f"{path} is not UTF-8. Save it as UTF-8.") from None
    except (OSError, yaml.YAMLError) as error:
        raise UsageError(f"{path} cannot be read: {str(error).replace('<unicode string>', str(path))}") from None
    return parse_config(data, str(path))


def configs_beside(path: Path) -> Iterator[tuple[Path, Config]]:
    """The other environments of a project: each valid configuration in the same folder."""
    for other in sorted((*path.parent.glob("*.yaml"), *path.parent.glob("*.yml"))):
        with suppress(UsageError):
            yield other, read_config(other)


def path_for(environment: str | None, path: Path) -> Path:
    """`path` if it configures that environment, or else the one file beside it that does."""
    if environment is None or (path.exists() and read_config(path).environment == environment):
        return path
    found = [other for other, config in configs_beside(path) if config.environment == environment]
    if len(found) != 1:
        count = "Several files" if found else "No file"
        raise UsageError(
            f"{count} in {path.absolute().parent} with environment: {environment}. Name one with --config."
        )
    return found[0]


def parse_config(data: object, origin: str = str(DEFAULT_PATH)) -> Config:
    try:
        return Config.model_validate(data)
    except ValidationError as error:
        raise UsageError("\n".join(dict.fromkeys(f"{origin}: {_explain(e)}" for e in error.errors()))) from None


def _explain(error: Mapping[str, Any]) -> str:
    # Pydantic puts the members of a union, such as `tuple[str, ...]`, among the keys.
    keys = [str(key) for key in error["loc"] if not re.search(r"\[|^(str|int|bool)$", str(key))]
    message: str = error["msg"].removeprefix("Value error, ")
    if error["type"] in ("extra_forbidden", "unexpected_keyword_argument"):
        known = sorted(_keys_at(keys[:-1]))
        close = get_close_matches(keys[-1].lower(), known, n=1)
        message = "unknown key. " + (f"Did you mean {close[0]}?" if close else f"The keys here: {', '.join(known)}")
    elif error["type"] == "missing":
        message = "this key is required. Add it"
    elif error["type"] in ("model_type", "dataclass_type", "dict_type"):
        message = f"expected keys with values, such as {', '.join(list(_keys_at(keys))[:3]) or 'name: ...'}"
    elif found := re.match(r"([a-z_]+): (.*)", message, re.DOTALL):
        # Pydantic locates the error of a section's validator only to the section, so such a message starts with
        # "key: ". Joining that key to the path changes only how the message is printed.
        keys, message = [*keys, found[1]], found[2]
    return ": ".join(filter(None, [".".join(keys), message if message.endswith((".", "?")) else f"{message}."]))


def _keys_at(path: list[str]) -> dict[str, None]:
    """The keys that are allowed at this place in the file, in order."""
    root = Config.model_json_schema()

    def variants(node: Any) -> Iterator[dict[str, Any]]:
        if isinstance(node, dict):
            yield node
            for inner in (*node.get("anyOf", ()), *node.get("oneOf", ())):
                yield from variants(inner)
            if "$ref" in node:
                yield from variants(root["$defs"][node["$ref"].rpartition("/")[2]])

    nodes = list(variants(root))
    for key in path:
        inner = [n.get("properties", {}).get(key) or n.get("items") or n.get("additionalProperties") for n in nodes]
        nodes = [variant for node in inner for variant in variants(node)] or nodes
    return {key: None for node in nodes for key in node.get("properties", {})}
