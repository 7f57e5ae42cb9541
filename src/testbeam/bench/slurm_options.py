"""A site's options for sbatch, and what a run's job asks for."""

import math
import re
from collections.abc import Mapping

from testbeam.agents.protocol import Protocol
from testbeam.errors import UserError

_NAME = re.compile(r"[a-z][a-z-]+")
_TIME = re.compile(r"(?:(\d+)-)?(\d+)(?::(\d+))?(?::(\d+))?")
_OURS = {
    **dict.fromkeys(
        ("cpus-per-task", "ntasks", "ntasks-per-node", "nodes"), "A run has one node: use --cores."
    ),
    **dict.fromkeys(
        ("array", "chdir", "dependency", "error", "export", "job-name", "output", "signal", "wait", "wrap"),
        "testbeam sets it.",
    ),
    "clusters": "Submit from the cluster that is to run the jobs.",
}
_SPARE_MINUTES = 30
_SPARE_GB = 2


def checked_options(given: Mapping[str, str]) -> dict[str, str | bool]:
    """By sbatch's long names. An empty value, as for `exclusive`, makes a bare flag."""
    options: dict[str, str | bool] = {}
    for written, value in given.items():
        name = written.strip().lower().removeprefix("--").replace("_", "-")
        if not _NAME.fullmatch(name) or not value.isprintable():
            raise UserError(f"--slurm-option {written!r}: give sbatch's long name and one line, as qos=long.")
        if name in _OURS:
            raise UserError(f"--slurm-option {name}: cannot be honoured. {_OURS[name]}")
        options[name] = value.strip() or True
    return options


def minutes_of(time: str) -> float:
    """SLURM's own forms: M, M:S, H:M:S, D-H, D-H:M and D-H:M:S.

    >>> minutes_of("4:30:00"), minutes_of("1-12"), minutes_of("90")
    (270.0, 2160.0, 90.0)
    """
    if time.lower() in ("0", "infinite", "unlimited"):
        return math.inf
    if not (match := _TIME.fullmatch(time)):
        raise UserError(f"--slurm-option time={time}: is not a time of SLURM's, such as 6:00:00.")
    days, *parts = match.groups()
    units = (60, 1, 1 / 60) if days or parts[2] else (1, 1 / 60, 0)
    return 1440.0 * int(days or 0) + sum(
        int(part or 0) * unit for part, unit in zip(parts, units, strict=True)
    )


def resources(protocol: Protocol, options: Mapping[str, str | bool]) -> dict[str, str | bool]:
    """The run's cores, its memory and testbeam's own, and time for the run and then its audit."""
    run_minutes = protocol.wall_s / 60
    usual = {"cpus-per-task": str(protocol.cores), "time": str(math.ceil(2 * run_minutes) + _SPARE_MINUTES)}
    if "mem-per-cpu" not in options:
        usual["mem"] = f"{math.ceil(1024 * (protocol.memory_gb + _SPARE_GB))}M"
    chosen = {**usual, **options}
    if minutes_of(str(chosen["time"])) <= run_minutes:
        raise UserError(
            f"--slurm-option time={chosen['time']}: is within the run's {run_minutes:g} minutes. "
            "Ask for more, or lower --time-limit."
        )
    return chosen
