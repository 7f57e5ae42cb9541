"""`testbeam run`."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from testbeam.cli import run_options as shared
from testbeam.cli.commands.tasks import TasksDir
from testbeam.cli.output import JsonFlag, print_json, progress
from testbeam.errors import UserError

if TYPE_CHECKING:
    from testbeam.agents.models import ModelChoice

app = typer.Typer()

_AGENT_HELP = "reference, command, react, grounded, claude-code, codex, opencode, gemini-cli or forge."
_PAIR = "NAME=VALUE"


@app.command()
def run(
    tasks: Annotated[list[str], typer.Argument(metavar="TASK", help="Task ids, or cms for the main ten.")],
    agent: Annotated[str, typer.Option(metavar="NAME", help=_AGENT_HELP)],
    out: shared.Out,
    model: Annotated[str | None, typer.Option(metavar="M", help="Inspect's name: PROVIDER/MODEL.")] = None,
    epochs: Annotated[int, typer.Option(min=1, max=10_000, help="Runs of each task.")] = 1,
    command: Annotated[str | None, typer.Option(metavar="CMD", help="What --agent command runs.")] = None,
    files: Annotated[Path | None, typer.Option(metavar="DIR", help="Copied in for --agent command.")] = None,
    option: Annotated[list[str] | None, typer.Option(metavar=_PAIR, help="An option of the agent.")] = None,
    model_base_url: Annotated[str | None, typer.Option(metavar="URL", help="The model's server.")] = None,
    model_arg: Annotated[
        list[str] | None, typer.Option(metavar=_PAIR, help="Such as reasoning_effort=high.")
    ] = None,
    prices: Annotated[Path | None, typer.Option(metavar="FILE", help="Dollars per million tokens.")] = None,
    tasks_dir: TasksDir = None,
    papers: shared.Papers = None,
    full_paper: shared.FullPaper = False,
    network: shared.Network = False,
    mount: shared.Mounts = None,
    without: shared.Without = None,
    aids: shared.Aids = None,
    time_limit: shared.TimeLimit = None,
    token_limit: Annotated[int | None, typer.Option(min=1, help="Tokens for each run, of all kinds.")] = None,
    cost_limit: Annotated[
        float | None, typer.Option(callback=shared.positive, help="Dollars for each run; needs --prices.")
    ] = None,
    cores: shared.Cores = None,
    memory_gb: shared.MemoryGb = 8,
    jobs: Annotated[int | None, typer.Option(min=1, help="Runs at once. Default: as many as fit.")] = None,
    retries: Annotated[int, typer.Option(min=0, help="Repeats after a failure of the infrastructure.")] = 2,
    sandbox: shared.SandboxEngine = None,
    seed: shared.Seed = 1,
    audit: shared.Audit = True,
    as_json: JsonFlag = False,
) -> None:
    """Run an agent on tasks in the sandbox, then score and audit it. The same command resumes."""
    from testbeam.bench.plan import Request
    from testbeam.bench.runner import run_request

    own = {"command": command, "files": files and str(files.resolve())}
    options = _pairs(option, "--option") | {name: str(value) for name, value in own.items() if value}
    protocol = shared.make_protocol(
        mount, network=network, full_paper=full_paper, without=without, aids=aids, cores=cores,
        memory_gb=memory_gb, sandbox=sandbox, token_limit=token_limit, cost_limit_usd=cost_limit,
    )  # fmt: skip
    choice = _model_choice(model, model_base_url, _pairs(model_arg, "--model-arg"), prices)
    request = Request(tasks, agent.lower(), protocol, time_limit, options, choice, tasks_dir, papers, seed)
    folders = run_request(
        request, out, epochs=epochs, jobs=jobs, retries=retries, audit=audit, progress=progress
    )
    runs = list(map(shared.summary, folders))
    if as_json:
        print_json({"runs": runs})
    else:
        shared.print_summaries(runs)
    if unfinished := sum(each["status"] != "finished" for each in runs):
        raise UserError(
            f"{unfinished} of {len(runs)} runs did not finish. The same command tries them again."
        )
    if undone := sum(each["valid"] is None or (audit and not each["verdict"]) for each in runs):
        raise UserError(f"{undone} of {len(runs)} runs lack a score or an audit. The same command adds it.")


def _model_choice(
    name: str | None, base_url: str | None, arguments: dict[str, str], prices: Path | None
) -> "ModelChoice | None":
    from testbeam.agents.models import ModelChoice, read_prices

    if name is None:
        if base_url or arguments or prices:
            raise typer.BadParameter("--model-base-url, --model-arg and --prices need --model.")
        return None
    values = {key: _typed(text) for key, text in arguments.items()}
    return ModelChoice(name, base_url, values, read_prices(prices, name) if prices else None)


def _pairs(texts: list[str] | None, flag: str) -> dict[str, str]:
    if wrong := [text for text in texts or () if "=" not in text]:
        raise typer.BadParameter(f"{wrong[0]!r} is not {_PAIR}.", param_hint=flag)
    return {name.strip(): value for name, _, value in (text.partition("=") for text in texts or ())}


def _typed(text: str) -> Any:
    try:
        return json.loads(text.lower() if text in ("True", "False") else text, parse_constant=str)
    except ValueError:
        return text
