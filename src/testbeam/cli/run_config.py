"""`testbeam run --config FILE`: a run's options in TOML or YAML. Flags override it, or add to its lists."""

import json
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from testbeam.cli.collider_bench_config import translate
from testbeam.cli.run_options import typed
from testbeam.errors import UserError
from testbeam.files import MIB, read_text
from testbeam.formats.toml_file import File, read_toml, validated
from testbeam.formats.yaml_text import load_documents

_DEEPEST_EXTENDS = 20
_PATHS = ("out", "files", "prices", "tasks_dir", "papers", "searches", "models", "mount")
_YAML_NULLS = ("", "~", "null", "Null", "NULL")
_SYNONYMS = {"task": "tasks", "with": "aids"}
_Names = Annotated[list[str], BeforeValidator(lambda value: [value] if isinstance(value, str) else value)]
_Count = Annotated[int, BeforeValidator(str), Field(ge=0)]


class RunConfig(File):
    """Each key is the flag of that name, but `tasks` lists the ids and `tasks_dir` is `--tasks`."""

    tasks: _Names | None = None
    agent: str | None = None
    out: str | None = None
    model: str | None = None
    epochs: _Count | None = None
    command: str | None = None
    files: str | None = None
    option: dict[str, str | int | float | bool] | None = None
    model_base_url: str | None = None
    model_arg: dict[str, Any] | None = None
    prices: str | None = None
    tasks_dir: str | None = None
    searches: str | None = None
    models: str | None = None
    papers: str | None = None
    full_paper: bool | None = None
    network: bool | None = None
    mount: _Names | None = None
    without: _Names | None = None
    aids: _Names | None = None
    time_limit: str | None = None
    token_limit: _Count | None = None
    cost_limit: float | None = None
    cores: _Count | None = None
    memory_gb: float | None = None
    sandbox: str | None = None
    jobs: _Count | None = None
    retries: _Count | None = None
    seed: _Count | None = None
    audit: bool | None = None
    slurm: bool | None = None
    slurm_option: dict[str, str | int | bool] | None = None


def read_run_config(path: Path) -> dict[str, Any]:
    """The defaults of `testbeam run`, by parameter, as they would be typed."""
    values = validated(RunConfig, translate(_with_parents(path, ()), path), path)
    defaults = values.model_dump(exclude_none=True, exclude={"format_version"})
    forms: dict[str, Callable[[object], str | None]] = {
        "model_arg": partial(json.dumps, default=str),
        "option": _as_text,
        "slurm_option": _as_site_option,
    }
    for table in forms.keys() & defaults.keys():
        pairs = {name: forms[table](value) for name, value in defaults[table].items()}
        defaults[table] = [f"{name}={text}" for name, text in pairs.items() if text is not None]
    return defaults


def _as_text(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value)


def _as_site_option(value: object) -> str | None:
    """True is a bare flag, and false leaves the flag out."""
    return {"true": "", "false": None}.get(str(value).lower(), str(value))


def _with_parents(path: Path, children: tuple[Path, ...]) -> dict[str, Any]:
    if path.resolve() in children or len(children) > _DEEPEST_EXTENDS:
        raise UserError(
            f"{path}: its `extends` leads back to itself, or through over {_DEEPEST_EXTENDS} files."
        )
    own = _own_keys(path)
    for key in set(_PATHS) & set(own):
        own[key] = _beside(path, own[key])
    if (parent := own.pop("extends", None)) is None:
        return own
    if not isinstance(parent, str):
        raise UserError(f"{path}: extends must name one file.")
    inherited = _with_parents(Path(_beside(path, parent)), (*children, path.resolve()))
    tables = {key for key in own if isinstance(own[key], dict) and isinstance(inherited.get(key), dict)}
    return inherited | own | {key: inherited[key] | own[key] for key in tables}


def _own_keys(path: Path) -> dict[str, Any]:
    is_toml = path.suffix.lower() == ".toml"
    documents = [read_toml(path)] if is_toml else load_documents(read_text(path, MIB), path)
    if len(documents) != 1 or not isinstance(documents[0], dict):
        raise UserError(f"{path}: must be one YAML table of options, or TOML in a file named *.toml.")
    keys: dict[str, Any] = {}
    for written, value in documents[0].items():
        key = str(written).strip().lower().replace("-", "_")
        if (key := _SYNONYMS.get(key, key)) in keys:
            raise UserError(f"{path}: gives {written} twice.")
        keys[key] = value if is_toml else _from_yaml(key, value)
    return keys


def _from_yaml(key: str, value: Any) -> Any:
    """Our YAML reader leaves every scalar as text. Only a model's arguments have no type to say more."""
    if key != "model_arg":
        return None if value in _YAML_NULLS else value
    if isinstance(value, dict):
        return {name: _from_yaml(key, each) for name, each in value.items()}
    return [_from_yaml(key, each) for each in value] if isinstance(value, list) else typed(value)


def _beside(file: Path, value: Any) -> Any:
    """A path in a file starts at that file."""
    if isinstance(value, list):
        return [_beside(file, each) for each in value]
    return str(file.parent / Path(value).expanduser()) if isinstance(value, str) else value
