"""`testbeam codegen`: run strategies on coding tasks, check one candidate, plot the results."""

import math
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

from testbeam.cli.codegen_options import model_arguments, recorded_model, strategy_names
from testbeam.cli.commands.retrieval import Collection, Mode
from testbeam.cli.commands.retrieval import Model as EmbeddingModel
from testbeam.cli.output import JsonFlag, print_json, print_table, progress
from testbeam.cli.variadic import VariadicCommand
from testbeam.errors import UserError

if TYPE_CHECKING:
    from testbeam.codegen.results import Results

app = typer.Typer()
group = typer.Typer(no_args_is_help=True, help="Generate code against oracles, by retry or by refinement.")
app.add_typer(group, name="codegen")

_DEFAULT_BUG_RATE = 0.5


class Generator(StrEnum):
    inspect = "inspect"
    openai = "openai"
    dummy = "dummy"
    oracle = "oracle"
    noisy = "noisy"


def _finite(value: float | None) -> float | None:
    if value is not None and not math.isfinite(value):
        raise typer.BadParameter("must be a finite number.")
    return value


def _number(text: str, **bounds: Any) -> Any:
    return Option(help=text, callback=_finite, **bounds)


Timeout = Annotated[float, _number("Seconds of CPU for a candidate, over all its cases.", min=0.01, max=3600)]
PartialCredit = Annotated[bool, Option("--partial-credit", help="Score a wrong number by its distance.")]
MemoryMb = Annotated[int, Option(min=64, max=1 << 20, help="Memory for a candidate, in MiB.")]


@group.command(cls=VariadicCommand)
def run(
    tasks: Annotated[
        list[str] | None,
        Option(help="Task files, or suites. Default: classic collider, or papers with --rag-db."),
    ] = None,
    model: Annotated[str | None, Option(help="As Inspect names it, such as openai/gpt-4o-mini.")] = None,
    generator: Annotated[
        Generator, Option(help="openai: any server with OpenAI's protocol. dummy, oracle, noisy: no model.")
    ] = Generator.inspect,
    openrouter: Annotated[bool, Option("--openrouter", help="Ask OpenRouter for --model.")] = False,
    base_url: Annotated[
        str | None, Option("--base-url", "--model-base-url", help="The model's server.")
    ] = None,
    model_arg: Annotated[list[str] | None, Option(metavar="NAME=VALUE", help="Such as top_p=0.9.")] = None,
    system_prompt: Annotated[str | None, Option(help="Sent before each prompt: its text, or @FILE.")] = None,
    bug_rate: Annotated[
        float | None, _number("How often noisy is wrong. Default: 0.5.", min=0, max=1)
    ] = None,
    rag_db: Annotated[Path | None, Option(help="An index: run each strategy without and with it.")] = None,
    rag_pages: Annotated[int, Option(min=1, max=100, help="Pages, or passages, in the first prompt.")] = 5,
    rag_mode: Annotated[Mode, Option(help="How passages are scored.")] = Mode.HYBRID,
    collection: Collection = None,
    embedding_model: EmbeddingModel = None,
    token_budget: Annotated[
        int | None, Option(min=1, help="Tokens a task for both arms. Default: what retrieval's arm spends.")
    ] = None,
    strategies: Annotated[
        list[str] | None, Option(help="linear_retry, iterative_repair, ogsr (or ogts), guided. Default: all.")
    ] = None,
    k: Annotated[int, Option(min=1, max=1000, help="Calls for linear_retry and iterative_repair.")] = 5,
    depth: Annotated[int, Option(min=1, max=100, help="Stages of ogsr and guided.")] = 3,
    branch: Annotated[int, Option(min=1, max=100, help="Candidates in each stage.")] = 3,
    temperature: Annotated[float, _number("Sampling temperature.", min=0)] = 0.8,
    max_tokens: Annotated[int, Option(min=1, help="The longest reply.")] = 4096,
    seed: Annotated[int, Option(help="Seeds each sample, and --shuffle.")] = 0,
    shuffle: Annotated[bool, Option("--shuffle", help="Take the tasks in a seeded random order.")] = False,
    max_tasks: Annotated[int | None, Option(min=1, help="Run only the first so many tasks.")] = None,
    max_minutes: Annotated[float | None, _number("Begin no task after this long.", min=1e-6)] = None,
    timeout: Timeout = 5.0,
    memory_mb: MemoryMb = 1024,
    partial_credit: PartialCredit = False,
    max_connections: Annotated[int, Option(min=1, max=1000, help="Samples drawn at once.")] = 8,
    max_retries: Annotated[int, Option(min=0, help="Retries of a failed request to the model.")] = 5,
    output: Annotated[Path, Option("--output", "--out", help="The results file.")] = Path("codegen.json"),
    as_json: JsonFlag = False,
) -> None:
    """Run strategies on tasks and compare them at equal budgets. Repeat the command to resume."""
    from testbeam.codegen.grounding import Library
    from testbeam.codegen.run import Execution, journal_path, run_tasks
    from testbeam.codegen.settings import Settings
    from testbeam.codegen.suites import SUITES, task_file
    from testbeam.files import MIB, read_text
    from testbeam.retrieval import open_index

    asks_a_model = generator in (Generator.inspect, Generator.openai)
    if asks_a_model and not model:
        raise typer.BadParameter("name a model, or use --generator dummy.", param_hint="--model")
    if not rag_db and (collection or embedding_model or token_budget):
        raise typer.BadParameter("--collection, --embedding-model and --token-budget need --rag-db.")
    name = model if model and asks_a_model else generator.value
    if openrouter and asks_a_model:
        generator, name = Generator.inspect, f"openrouter/{name}"
    if system_prompt and system_prompt.startswith("@"):
        system_prompt = read_text(Path(system_prompt[1:]), MIB).strip()
    arguments = model_arguments(model_arg)
    settings = Settings(
        generator=generator.value,
        model=name,
        **(recorded_model(name, generator, base_url, arguments) if asks_a_model else {}),
        system_prompt=system_prompt or None,
        bug_rate=(_DEFAULT_BUG_RATE if bug_rate is None else bug_rate)
        if generator == Generator.noisy
        else None,
        partial_credit=partial_credit,
        strategies=strategy_names(strategies, rag_db is not None),
        k=k,
        depth=depth,
        branch=branch,
        temperature=temperature,
        max_tokens=max_tokens,
        seed=seed,
        timeout=timeout,
        memory_mb=memory_mb,
        shuffle=shuffle,
    )
    execution = Execution(max_tasks, max_minutes, base_url, max_connections, max_retries, progress, arguments)
    library = (
        Library(open_index(rag_db, collection, embedding_model), rag_pages, rag_mode.value)
        if rag_db
        else None
    )
    files = [task_file(name) for name in tasks or (["papers"] if library else SUITES)]
    results = run_tasks(files, settings, output, execution, library, token_budget)
    progress(f"Wrote {output}. Every prompt, reply and oracle call is in {journal_path(output)}.")
    if as_json:
        print_json(results.model_dump(mode="json"))
    else:
        _print_results(results)


@group.command()
def check(
    tasks: Annotated[str, Argument(help="A task file, or a suite: classic, collider or papers.")],
    task_id: Annotated[str, Argument(metavar="ID", help="The task's id.")],
    module: Annotated[Path, Argument(help="A Python file, or a model's reply with the code in it.")],
    timeout: Timeout = 5.0,
    memory_mb: MemoryMb = 1024,
    partial_credit: PartialCredit = False,
    as_json: JsonFlag = False,
) -> None:
    """Judge one candidate on a task's visible and held-out cases. Exits with 1 if it fails."""
    from testbeam.codegen.suites import find_task
    from testbeam.files import MIB, read_text
    from testbeam.oracles.code import CodeOracle, extract_code

    task = find_task(tasks, task_id)
    code = extract_code(read_text(module, MIB), task.entrypoint)
    with CodeOracle(timeout, memory_mb, partial_credit) as oracle:
        verdict = oracle.check(task, code)
    if as_json:
        print_json(verdict.model_dump(mode="json"))
    else:
        lines = [f"{verdict.status}: score {verdict.score:.3g}", verdict.diagnosis, *verdict.failures]
        print("\n".join(filter(None, lines)))
    if not verdict.passed:
        raise typer.Exit(1)


@group.command()
def pareto(
    results: Annotated[list[Path] | None, Argument(help="Results of `codegen run`, or of OGAS.")] = None,
    output: Annotated[Path, Option("--output", "--out", help="A .png, .pdf or .svg.")] = Path("pareto.png"),
    p: Annotated[
        float | None,
        _number("The models' chance that a first sample passes. Default: measured, or 0.2.", min=0, max=1),
    ] = None,
    gain: Annotated[float, _number("The toy model's gain from each stage of feedback.", min=0, max=1)] = 0.1,
    as_json: JsonFlag = False,
) -> None:
    """Plot success against oracle calls and against tokens, beside two curves that are only models."""
    from testbeam.report.codegen_pareto import plot_pareto
    from testbeam.report.codegen_tables import FREE_REPEATS, arms, count, labels

    if output.suffix.lower() not in (".png", ".pdf", ".svg"):
        raise UserError(f"{output}: a plot's name must end in .png, .pdf or .svg.")
    runs = _read_runs(results or [])
    curves = plot_pareto(runs, output, p, gain)
    for each, label in zip(runs, labels(runs), strict=True):
        solved = [
            f"{name}{suffix} {count(own.at_equal_calls, summary)}"
            for suffix, summary in arms(each)
            for name, own in summary.strategies.items()
        ]
        progress(f"{label}, within {each.summary.equal_calls} calls: {', '.join(solved)}")
        if each.has_free_repeats:
            progress(f"warning: {FREE_REPEATS}")
    if as_json:
        print_json({"plot": str(output), **curves})
    else:
        print(output)


def _read_runs(paths: list[Path]) -> list["Results"]:
    """A copy counts once. Among a folder's files, a result of another kind is passed over."""
    from testbeam.codegen.result_files import NoCodegenResults, read_any_results

    runs, others = [], []
    for path in paths:
        try:
            if (found := read_any_results(path)) not in runs:
                runs.append(found)
        except NoCodegenResults as error:
            others.append(error)
    if others and not runs:
        raise others[0]
    for other in others:
        progress(f"note: left out: {other}")
    return runs


def _print_results(results: "Results") -> None:
    from testbeam.report.codegen_tables import notes, tables

    for table in tables(results):
        print(table.title)
        print_table(table.header, table.rows)
        print()
    print("\n".join(notes(results)))
