"""`testbeam retrieval`: index documents, search them, and evaluate the search."""

from dataclasses import asdict
from enum import StrEnum
from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from testbeam.cli.output import JsonFlag, print_json, progress
from testbeam.cli.retrieval_text import print_evaluation, print_passage, print_sweep, printable
from testbeam.cli.variadic import VariadicCommand
from testbeam.errors import require_extra
from testbeam.files import write_json

if TYPE_CHECKING:
    from testbeam.agents.retrieval_judge import ModelJudge

app = typer.Typer()
group = typer.Typer(no_args_is_help=True)
app.add_typer(group, name="retrieval")


class Mode(StrEnum):
    HYBRID = "hybrid"
    DENSE = "dense"
    BM25 = "bm25"


class Chunker(StrEnum):
    SECTIONS = "sections"
    FIXED = "fixed"


class Level(StrEnum):
    DOCUMENT = "document"
    PAGE = "page"
    CHUNK = "chunk"


_DEFAULT_JUDGE = "openai/gpt-4o-mini"
Source = Annotated[Path, typer.Argument(help="A manifest, a folder, a BEIR corpus.jsonl or one document.")]
RagDb = Annotated[Path, typer.Option(file_okay=False, help="The folder of the Chroma database.")]
Collection = Annotated[str | None, typer.Option(help="The collection, if the database has several.")]
Model = Annotated[
    str | None, typer.Option(help="A Hugging Face name or a folder. [default: the index's, or MiniLM]")
]
ModeOption = Annotated[Mode, typer.Option(help="How passages are scored.")]
Queries = Annotated[
    Path | None, typer.Option(help="Gold queries, JSON Lines. [default: testbeam's gold set]")
]
QrelsFile = Annotated[Path | None, typer.Option(help="TREC or BEIR judgements, in place of path patterns.")]
Split = Annotated[str | None, typer.Option(help="Only the queries whose 'split' is this, such as report.")]
KList = Annotated[list[int] | None, typer.Option(min=1, help="The cut-offs. [default: 5 10]")]
Paper = Annotated[str | None, typer.Option(help="Only this paper: a part of its path, or its arXiv number.")]
BaseUrl = Annotated[str | None, typer.Option(help="The address of the model's server.")]
Output = Annotated[Path | None, typer.Option(dir_okay=False, help="Store the result in this JSON file.")]


@group.callback()
def _retrieval() -> None:
    """Index documents, search them, and evaluate the search."""


@group.command("index")
def index_command(
    source: Source,
    rag_db: RagDb,
    collection: Collection = None,
    embedding_model: Model = None,
    chunker: Annotated[Chunker | None, typer.Option(help="Follow sections, or cut fixed windows.")] = None,
    chunk_size: Annotated[int | None, typer.Option(help="In characters. [default: 1000]")] = None,
    chunk_overlap: Annotated[int | None, typer.Option(help="[default: a fifth of the size]")] = None,
    rebuild: Annotated[bool, typer.Option("--rebuild", help="Embed everything again.")] = False,
    as_json: JsonFlag = False,
) -> None:
    """Build an index, or bring it up to date."""
    require_extra("retrieval", "chromadb")
    from testbeam.retrieval import build_index

    report = build_index(
        source,
        rag_db,
        collection=collection,
        embedding_model=embedding_model,
        chunking=_chunking(chunker, chunk_size, chunk_overlap),
        rebuild=rebuild,
        progress=progress,
    )
    if as_json:
        print_json(asdict(report))
        return
    print(
        f"{report.collection}: {report.documents} documents in {report.chunks} chunks. "
        f"Embedded: {report.chunks_embedded}. Removed: {report.chunks_removed}. "
        f"Documents skipped: {len(report.skipped)}."
    )


@group.command("search")
def search_command(
    query: Annotated[list[str], typer.Argument(help="The question or words.")],
    rag_db: RagDb,
    k: Annotated[int, typer.Option("-k", "--k", min=1, help="How many hits.")] = 5,
    mode: ModeOption = Mode.HYBRID,
    all_passages: Annotated[
        bool, typer.Option("--all-passages", help="Allow several hits on a page.")
    ] = False,
    paper: Paper = None,
    collection: Collection = None,
    embedding_model: Model = None,
    as_json: JsonFlag = False,
) -> None:
    """Print the best passages, each with its source and page."""
    from testbeam.retrieval import open_index

    index = open_index(rag_db, collection, embedding_model)
    hits = index.search(" ".join(query), k, mode.value, all_passages=all_passages, paper=paper)
    if as_json:
        print_json([asdict(hit) for hit in hits])
        return
    for rank, hit in enumerate(hits, start=1):
        print_passage(rank, asdict(hit), hit.text, f" (score {hit.score:.2f})")
    if not hits:
        progress("No passage has any of these words.")


@group.command("ask")
def ask_command(
    question: Annotated[list[str], typer.Argument(help="The question.")],
    rag_db: RagDb,
    model: Annotated[
        str | None, typer.Option(help="As Inspect names it. Without it, print the passages.")
    ] = None,
    base_url: BaseUrl = None,
    k: Annotated[int, typer.Option("-k", "--k", min=1, max=100, help="How many passages.")] = 5,
    mode: ModeOption = Mode.HYBRID,
    paper: Paper = None,
    collection: Collection = None,
    embedding_model: Model = None,
    as_json: JsonFlag = False,
) -> None:
    """Answer with page citations. Exits with 1 if the passages do not bear out a citation or a number."""
    from testbeam.retrieval import answer, open_index

    if base_url and not model:
        raise typer.BadParameter("--base-url needs --model.")
    words = " ".join(question)
    passages = open_index(rag_db, collection, embedding_model).search(words, k, mode.value, paper=paper)
    result = answer(words, passages, _model(model, base_url).reply if model else None)
    if as_json:
        print_json(asdict(result))
    else:
        print(printable(f"{result.answer}\n\n") if result.answer else "", end="")
        for rank, citation in enumerate(result.citations, start=1):
            remark = f" (NOT VERIFIED: {citation.problem})" if citation.problem else ""
            print_passage(rank, asdict(citation) | {"path": citation.path or "?"}, citation.quote, remark)
    if not result.citations:
        progress("warning: the answer cites nothing." if passages else "No passage has any of these words.")
    if result.unsupported_numbers:
        progress(f"error: no verified citation's passage has {', '.join(result.unsupported_numbers)}.")
    if not result.holds:
        raise typer.Exit(1)


@group.command("eval", cls=VariadicCommand)
def eval_command(
    rag_db: Annotated[
        Path | None, typer.Option(file_okay=False, help="The index. --run can do without.")
    ] = None,
    run: Annotated[Path | None, typer.Option(help="Score this TREC run file in place of a search.")] = None,
    level: Annotated[
        Level | None,
        typer.Option(help="What is ranked. [default: pages where the gold names any, else documents]"),
    ] = None,
    queries: Queries = None,
    qrels: QrelsFile = None,
    split: Split = None,
    k_list: KList = None,
    max_k: Annotated[int | None, typer.Option(min=1, help="The depth of the ranking. [default: 100]")] = None,
    mode: ModeOption = Mode.HYBRID,
    collection: Collection = None,
    embedding_model: Model = None,
    ragas: Annotated[bool, typer.Option("--ragas", help="Have a model judge the passages.")] = False,
    model: Annotated[
        str | None, typer.Option(help=f"The judge, as Inspect names it. [default: {_DEFAULT_JUDGE}]")
    ] = None,
    base_url: BaseUrl = None,
    ragas_max_queries: Annotated[
        int, typer.Option(min=-1, help="The most queries to judge; -1 is all.")
    ] = 20,
    output: Output = None,
    as_json: JsonFlag = False,
) -> None:
    """Score the search, or another retriever's run, against gold queries."""
    from testbeam.retrieval import GOLD_SET, evaluate, evaluate_run, open_index, read_gold
    from testbeam.retrieval.gold import gold_of_qrels

    if (model or base_url) and not ragas:
        raise typer.BadParameter("--model and --base-url name the judge of --ragas.")
    if ragas and (run or not ragas_max_queries):
        raise typer.BadParameter("--ragas needs a search's passages, and at least one query.")
    if not (rag_db or run):
        raise typer.BadParameter("Give an index as --rag-db, or a run file as --run.")
    _keep_inputs(output, queries, qrels, run)
    only_qrels = run and not (queries or split)
    gold = gold_of_qrels(qrels) if qrels and only_qrels else read_gold(queries or GOLD_SET, qrels, split)
    judge = _model(model or _DEFAULT_JUDGE, base_url) if ragas else None
    index = open_index(rag_db, collection, embedding_model) if rag_db else None
    cutoffs = list(k_list or {min(k, max_k or k) for k in (5, 10)})
    depth: dict[str, Any] = {"max_k": max_k, "level": level and level.value}
    if run:
        result = evaluate_run(run, gold, cutoffs, index=index, **depth)
    else:
        assert index
        judged = len(gold.queries) if ragas_max_queries < 0 else ragas_max_queries
        result = evaluate(index, gold, cutoffs, mode.value, judge=judge, judged_queries=judged, **depth)
    _deliver(result, output, as_json)
    if not as_json:
        print_evaluation(result)
    if judge and not any(result["ragas"]["judged"].values()):
        progress(f"error: {judge.name} judged no query: {result['ragas']['per_query'][0]['problem']}.")
        raise typer.Exit(1)


@group.command("sweep", cls=VariadicCommand)
def sweep_command(
    source: Source,
    rag_db: RagDb,
    queries: Queries = None,
    qrels: QrelsFile = None,
    split: Split = None,
    embedding_model: Annotated[list[str] | None, typer.Option(help="The models to compare.")] = None,
    chunker: Annotated[list[Chunker] | None, typer.Option(help="The chunkers to compare.")] = None,
    chunk_size: Annotated[list[int] | None, typer.Option(help="The sizes to compare.")] = None,
    chunk_overlap: Annotated[list[int] | None, typer.Option(help="The overlaps to compare.")] = None,
    mode: Annotated[list[Mode] | None, typer.Option(help="The modes to compare.")] = None,
    k_list: KList = None,
    output: Output = None,
    as_json: JsonFlag = False,
) -> None:
    """Compare every combination of embedding models, chunk settings and modes in one table."""
    from testbeam.retrieval import GOLD_SET, read_gold
    from testbeam.retrieval.sweep import sweep

    _keep_inputs(output, queries, qrels)
    axes: list[Any] = [values or [None] for values in (chunker, chunk_size, chunk_overlap)]
    result = sweep(
        source,
        rag_db,
        read_gold(queries or GOLD_SET, qrels, split),
        models=embedding_model or (),
        chunkings=[_chunking(*values) for values in product(*axes)],
        modes=[each.value for each in mode or [Mode.HYBRID]],
        k_list=k_list or (5, 10),
        progress=progress,
    )
    _deliver(result, output, as_json)
    if not as_json:
        print_sweep(result["rows"])


def _chunking(chunker: Chunker | None, size: int | None, overlap: int | None) -> dict[str, Any]:
    return {"chunker": chunker and chunker.value, "chunk_size": size, "chunk_overlap": overlap}


def _model(model: str, base_url: str | None) -> "ModelJudge":
    from testbeam.agents.models import ModelChoice
    from testbeam.agents.retrieval_judge import ModelJudge

    return ModelJudge(ModelChoice(name=model, base_url=base_url).connect())


def _keep_inputs(output: Path | None, *inputs: Path | None) -> None:
    if output and output.resolve() in [path.resolve() for path in inputs if path]:
        raise typer.BadParameter(f"--output {output} would replace an input.")


def _deliver(result: dict[str, Any], output: Path | None, as_json: bool) -> None:
    for warning in result["warnings"]:
        progress(printable(f"warning: {warning}"))
    if output:
        write_json(output, result)
    if as_json:
        print_json(result)
