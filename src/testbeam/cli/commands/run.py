"""`testbeam run`."""

from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

from testbeam.cli import run_options as shared
from testbeam.cli.commands.tasks import TasksDir
from testbeam.cli.folders import ModelsDir, SearchesDir
from testbeam.cli.output import JsonFlag, print_json, progress
from testbeam.errors import UserError

app = typer.Typer()

_AGENT_HELP = "reference, command, react, grounded, claude-code, codex, opencode, gemini-cli or forge."
_PAIR = shared.PAIR


def _take_defaults(context: typer.Context, path: Path | None) -> Path | None:
    if path:
        from testbeam.cli.run_config import read_run_config

        context.default_map = read_run_config(path)
    return path


def _with_config(context: typer.Context, name: str, given: list[Any] | None) -> list[Any]:
    """A repeated flag adds to the file's list. Were it to replace it, a setting could vanish unseen."""
    return [*(context.default_map or {}).get(name, ()), *(given or ())]


@app.command()
def run(
    context: typer.Context,
    tasks: Annotated[list[str], typer.Argument(metavar="TASK", help="Task ids, or cms for the main ten.")],
    agent: Annotated[str, typer.Option(metavar="NAME", help=_AGENT_HELP)],
    out: shared.Out,
    config: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", is_eager=True, callback=_take_defaults, help="These options, in TOML or YAML."
        ),
    ] = None,
    model: shared.Model = None,
    epochs: Annotated[int, typer.Option(min=1, max=10_000, help="Runs of each task.")] = 1,
    command: Annotated[str | None, typer.Option(metavar="CMD", help="What --agent command runs.")] = None,
    files: Annotated[Path | None, typer.Option(metavar="DIR", help="Copied in for --agent command.")] = None,
    option: Annotated[list[str] | None, typer.Option(metavar=_PAIR, help="An option of the agent.")] = None,
    model_base_url: shared.ModelBaseUrl = None,
    model_arg: shared.ModelArguments = None,
    prices: Annotated[Path | None, typer.Option(metavar="FILE", help="Dollars per million tokens.")] = None,
    tasks_dir: TasksDir = None,
    searches: SearchesDir = None,
    models: ModelsDir = None,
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
    slurm: Annotated[bool, typer.Option(help="Submit each run, with its audit, as a SLURM job.")] = False,
    slurm_option: Annotated[
        list[str] | None, typer.Option(metavar=_PAIR, help="For sbatch, such as partition=long.")
    ] = None,
    seed: shared.Seed = 1,
    audit: shared.Audit = True,
    as_json: JsonFlag = False,
) -> None:
    """Run an agent on tasks in the sandbox, then score and audit it. The same command resumes."""
    from testbeam.bench.plan import Request
    from testbeam.bench.runner import run_request

    if slurm_option and not slurm and not config:
        raise typer.BadParameter("--slurm-option needs --slurm.")
    added = partial(_with_config, context)
    own = {"command": command, "files": files and str(files.resolve())}
    options = shared.pairs(added("option", option), "--option")
    options |= {name: str(value) for name, value in own.items() if value}
    protocol = shared.make_protocol(
        list(map(Path, added("mount", mount))), network=network, full_paper=full_paper,
        without=added("without", without), aids=added("aids", aids), cores=cores, memory_gb=memory_gb,
        sandbox=sandbox, token_limit=token_limit, cost_limit_usd=cost_limit,
    )  # fmt: skip
    choice = shared.model_choice(model, model_base_url, added("model_arg", model_arg), prices)
    request = Request(
        tasks, agent.lower(), protocol, time_limit, options, choice, tasks_dir, papers, seed, slurm
    )
    cluster = None
    if slurm:
        from testbeam.bench.slurm import Slurm

        site = [text if "=" in text else f"{text}=" for text in added("slurm_option", slurm_option)]
        cluster = Slurm(shared.pairs(site, "--slurm-option"), jobs)
    folders = run_request(
        request,
        out,
        epochs=epochs,
        jobs=jobs,
        retries=retries,
        audit=audit,
        progress=progress,
        dispatch=cluster,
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
