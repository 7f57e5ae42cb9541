"""Names a row, and says what sets it apart."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from testbeam.bench.identity import unusual
from testbeam.report.leaderboard.pooling import Pool, grouped
from testbeam.report.manuscript.scrub import scrub

BASELINE_AGENT = "reference"
_BASELINE_NAME = "testbeam's baseline"
# Shown only where rows of one name differ in them.
_MINOR = ("server", "headers", "manual", "code")
_LONGEST_SETTING, _SETTINGS_IN_A_LABEL = 36, 2


@dataclass(frozen=True)
class Names:
    name: str
    conditions: str
    label: str
    """Short, and different for rows that differ in more than their suite and mode."""


def name_of(agent: str, model: str | None, supervised: bool) -> str:
    return " / ".join(filter(None, [agent, model, "supervised" if supervised else None]))


def public_setup(pool: Pool) -> dict[str, Any]:
    """The model's name and arguments may hold the path of its weights."""
    return pool.setup | {key: scrub(pool.setup.get(key)) for key in ("model", "model_arguments")}


def names_for(pools: Sequence[Pool]) -> list[Names]:
    setups = list(map(public_setup, pools))
    names = [name_of(setup["agent"], setup["model"], setup["supervised"]) for setup in setups]
    found: dict[int, Names] = {}
    for name, places in grouped(range(len(pools)), names.__getitem__).items():
        major = [_major_settings(setups[n], pools[n].versions) for n in places]
        everything = [own | _minor_settings(setups[n]) for own, n in zip(major, places, strict=True)]
        differing = _differing(everything)
        setup = setups[places[0]]
        is_baseline = setup["agent"] == BASELINE_AGENT and not setup["supervised"]
        for place, own, settings in zip(places, major, everything, strict=True):
            apart = {key: settings[key] for key in differing if key in settings}
            label = _label(_BASELINE_NAME if is_baseline else name, apart)
            found[place] = Names(name, describe(own | apart), label)
    return _numbered([found[place] for place in range(len(pools))], pools)


def describe(settings: Mapping[str, Any]) -> str:
    return "; ".join(_setting(*item) for item in settings.items())


def _major_settings(setup: Mapping[str, Any], versions: Mapping[str, list[int]]) -> dict[str, Any]:
    settings = unusual(setup["protocol"])
    unenforced = {"not enforced": setup.get("unenforced_limits")}
    for own in unenforced, setup["agent_options"], setup["model_arguments"] or {}:
        given = {key: value for key, value in own.items() if value not in (None, "", [], {})}
        settings |= {f"{key} (own)" if key in settings else key: value for key, value in given.items()}
    return settings | {f"{part} version": numbers for part, numbers in versions.items()}


def _minor_settings(setup: Mapping[str, Any]) -> dict[str, Any]:
    programs = {f"{name} version": version for name, version in setup.get("programs", {}).items()}
    return {key: setup[key] for key in _MINOR if setup.get(key)} | programs


def _differing(settings: Sequence[Mapping[str, Any]]) -> list[str]:
    keys = dict.fromkeys(key for own in settings for key in own)
    # That one row lacks a program altogether follows from its protocol.
    return [
        key
        for key in keys
        if len({repr(own.get(key)) for own in settings if key in own or not key.endswith(" version")}) > 1
    ]


def _label(name: str, apart: Mapping[str, Any]) -> str:
    texts = [_setting(*item).removeprefix(f"{name}: ") for item in apart.items()][:_SETTINGS_IN_A_LABEL]
    texts = [text if len(text) <= _LONGEST_SETTING else f"{text[: _LONGEST_SETTING - 1]}…" for text in texts]
    return f"{name} ({'; '.join(texts)})" if texts else name


def _numbered(names: Sequence[Names], pools: Sequence[Pool]) -> list[Names]:
    """Rows of one table whose labels are cut to the same words get numbers."""
    keys = [(own.label, pool.suite, pool.entries[0].mode) for own, pool in zip(names, pools, strict=True)]
    totals, seen, numbered = Counter(keys), Counter[object](), []
    for own, key in zip(names, keys, strict=True):
        seen[key] += 1
        label = f"{own.label} no. {seen[key]}" if totals[key] > 1 else own.label
        numbered.append(Names(own.name, own.conditions, label))
    return numbered


def _setting(key: str, value: object) -> str:
    name = key.replace("_", " ")
    if isinstance(value, dict):
        return f"{name} {describe(value)}"
    if isinstance(value, list):
        return f"{name}: {', '.join(map(str, value))}"
    return name if value is True else f"{name}: {value}"
