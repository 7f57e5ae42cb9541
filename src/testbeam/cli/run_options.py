"""What `run`, `start` and `doctor` share: the flags of a protocol and a model, and the table of results."""

import json
import math
import re
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from testbeam.cli.output import print_table, progress

if TYPE_CHECKING:
    from testbeam.agents.models import ModelChoice
    from testbeam.agents.protocol import Protocol

PAIR = "NAME=VALUE"
_DURATION = re.compile(r"(?:(\d+\.?\d*)h)?(?:(\d+\.?\d*)m(?:in)?)?(?:(\d+\.?\d*)s)?")
_LONGEST_SECONDS = 365 * 86400


def parse_duration(text: str) -> float:
    match = _DURATION.fullmatch(text.lower().replace(" ", ""))
    parts = zip(match.groups("0"), (3600, 60, 1), strict=True) if match else ()
    seconds = sum(float(number) * unit for number, unit in parts)
    if not 1 <= seconds <= _LONGEST_SECONDS:
        raise typer.BadParameter(f"{text!r} is not a time with its unit, such as 90s, 45m or 2h30m.")
    return seconds


def positive(number: float | None) -> float | None:
    if number is not None and not (math.isfinite(number) and number > 0):
        raise typer.BadParameter("must be a number above zero.")
    return number


Out = Annotated[Path, typer.Option(metavar="DIR", help="The folder that gets a folder for each run.")]
Model = Annotated[str | None, typer.Option(metavar="M", help="Inspect's name: PROVIDER/MODEL.")]
ModelBaseUrl = Annotated[str | None, typer.Option(metavar="URL", help="The model's server.")]
ModelArguments = Annotated[
    list[str] | None, typer.Option(metavar=PAIR, help="Such as reasoning_effort=high.")
]
Papers = Annotated[Path | None, typer.Option(metavar="DIR", help="Take the papers from here, not arXiv.")]
FullPaper = Annotated[bool, typer.Option("--full-paper", help="Leave the answers in the paper.")]
Network = Annotated[bool, typer.Option("--network", help="Open the host's network, and web search.")]
Mounts = Annotated[
    list[Path] | None, typer.Option("--mount", metavar="DIR", help="Add your own tools, read-only.")
]
Without = Annotated[
    list[str] | None, typer.Option(metavar="TOOL", help="Remove delphes, madgraph, xsec, toolchain or paper.")
]
Aids = Annotated[list[str] | None, typer.Option("--with", metavar="AID", help="Add an aid, such as engine.")]
TimeLimit = Annotated[
    float | None,
    typer.Option(
        parser=parse_duration, metavar="TIME", help="Wall time, as 45m. Default: the task's, 2h30m."
    ),
]
Cores = Annotated[int | None, typer.Option(min=1, help="Cores for each run. Default: all, up to 8.")]
MemoryGb = Annotated[float, typer.Option(callback=positive, min=0.1, max=1e6, help="GiB for each run.")]
SandboxEngine = Annotated[
    str | None,
    typer.Option(metavar="ENGINE", help="bubblewrap (the default), podman, docker or apptainer."),
]
Seed = Annotated[int, typer.Option(min=0, max=10**8, help="SEED in the sandbox; each epoch adds one.")]
Audit = Annotated[bool, typer.Option(help="Audit each finished run by replay.")]


def make_protocol(mounts: Sequence[Path] | None, sandbox: str | None = None, **fields: Any) -> "Protocol":
    from testbeam.agents.protocol import Protocol
    from testbeam.sandbox.engines import choose_engine, launcher_for

    given = {name: value for name, value in fields.items() if value is not None}
    folders = tuple(dict.fromkeys(str(mount.resolve()) for mount in mounts or ()))
    for what_happens in launcher_for(sandbox).unenforced.values():
        progress(f"note: {what_happens}")
    return Protocol(mounts=folders, sandbox=choose_engine(sandbox), **given)


def model_choice(
    name: str | None, base_url: str | None, arguments: list[str] | None, prices: Path | None
) -> "ModelChoice | None":
    from testbeam.agents.models import ModelChoice, read_prices

    if name is None:
        if base_url or arguments or prices:
            raise typer.BadParameter("--model-base-url, --model-arg and --prices need --model.")
        return None
    values = {key: typed(text) for key, text in pairs(arguments, "--model-arg").items()}
    return ModelChoice(name, base_url, values, read_prices(prices, name) if prices else None)


def pairs(texts: list[str] | None, flag: str) -> dict[str, str]:
    if wrong := [text for text in texts or () if "=" not in text]:
        raise typer.BadParameter(f"{wrong[0]!r} is not {PAIR}.", param_hint=flag)
    return {name.strip(): value for name, _, value in (text.partition("=") for text in texts or ())}


def typed(text: str) -> Any:
    try:
        return json.loads(text.lower() if text in ("True", "False") else text, parse_constant=str)
    except ValueError:
        return text


def summary(run_dir: Path) -> dict[str, Any]:
    from testbeam.bench.record import PLOT, is_run, read_record

    record = read_record(run_dir) if is_run(run_dir) else None
    fields = record.model_dump(mode="json") if record else {"status": "error", "error": "It never started."}
    score = (record.score if record else None) or {}
    return {
        "task": fields.get("task"),
        "dir": str(run_dir),
        "verdict": record.verdict if record else None,
        **{
            key: score.get(key)
            for key in ("relative_l2", "accepted", "tau", "metric", "distance", "valid", "problems")
        },
        **{key: fields.get(key) for key in ("wall_s", "cost_usd", "usage", "status", "limit", "error")},
        **{key: fields.get(key) for key in ("agent", "model", "supervised", "epoch")},
        **({"points": score["points"]} if "points" in score else {}),
        "plot": str(run_dir / PLOT) if (run_dir / PLOT).exists() else None,
    }


def print_summaries(runs: Sequence[dict[str, Any]]) -> None:
    print_table(
        ("task", "score", "accepted", "audit", "stopped by", "wall_s", "cost_usd", "plot"),
        [
            (
                run["task"],
                _score_cell(run),
                _accepted_cell(run),
                run["verdict"],
                run["limit"] and f"{run['limit']} limit",
                run["wall_s"] and round(run["wall_s"]),
                "unknown" if run["cost_usd"] is None else run["cost_usd"],
                run["plot"],
            )
            for run in runs
        ],
    )
    for run in runs:
        for problem in (run["problems"] or [])[:3]:
            progress(f"{run['dir']}: {problem}")


def _accepted_cell(run: dict[str, Any]) -> str | None:
    if run["accepted"] is None:
        return None
    return f"{'yes' if run['accepted'] else 'no'} (τ = {run['tau']:g})"


def _score_cell(run: dict[str, Any]) -> str:
    if run["status"] != "finished":
        return "not run"
    if not run["valid"]:
        return "invalid"
    return f"{run['metric']} " + ("undefined" if run["distance"] is None else f"{run['distance']:.3g}")
