"""Reads `corehours.toml`, and explains what is wrong with it."""

import re
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from corehours.errors import UsageError
from corehours.site.config import Config
from corehours.site.spelling import nearest


def load_config(path: Path, **defaults: object) -> Config:
    try:
        return Config.model_validate(defaults | tomllib.loads(path.read_text(encoding="utf-8-sig")))
    except FileNotFoundError:
        return Config()
    except UnicodeDecodeError:
        raise UsageError(f"{path}: this is not UTF-8 text; save it as UTF-8") from None
    except tomllib.TOMLDecodeError as error:
        raise UsageError(f"{path}: {error}") from None
    except ValidationError as error:
        raise UsageError("\n".join(f"{path}: {_explain(fault)}" for fault in error.errors())) from None


def _explain(fault: Mapping[str, Any]) -> str:
    place = [part for part in fault["loc"] if part != "[key]"]
    key = "".join(f"[{part + 1}]" if isinstance(part, int) else f".{part}" for part in place).lstrip(".")
    match fault["type"]:
        case "extra_forbidden":
            cause = f"unknown key{nearest(str(place[-1]), _keys_at(place[:-1]))}"
        case "literal_error":
            choices = re.findall(r"'(\w+)'", fault["ctx"]["expected"])
            cause = f"{fault['input']!r} is not allowed{nearest(str(fault['input']), choices)}"
        case "value_error":
            cause = str(fault["ctx"]["error"])
        case "missing":
            cause = "this key is required"
        case _:
            cause = f"{fault['msg']}, not {fault['input']!r}"
    return f"{key}: {cause}" if key else cause


def _keys_at(place: list[str | int]) -> list[str]:
    schema = Config.model_json_schema()
    node: dict[str, Any] = schema
    for part in place:
        node = node.get("properties", {}).get(part) or node.get("items") or node["additionalProperties"]
        node = node.get("anyOf", [node])[0]
        node = schema["$defs"][node["$ref"].rpartition("/")[2]] if "$ref" in node else node
    return list(node["properties"])
