"""`testbeam paper`: a manuscript from stored results, after any steps that make them."""

from pathlib import Path
from typing import Annotated

import typer

from testbeam.cli.output import JsonFlag, print_json, progress
from testbeam.errors import UserError, require_extra

app = typer.Typer()


@app.command()
def paper(
    results: Annotated[
        list[Path] | None, typer.Argument(help="Result files, or folders to search. Default: results")
    ] = None,
    out: Annotated[Path, typer.Option("--out", "--output-dir", help="The folder to write.")] = Path("paper"),
    template: Annotated[
        Path | None, typer.Option(help="A Jinja template in place of the built-in one.")
    ] = None,
    title: Annotated[str | None, typer.Option(help="The manuscript's title.")] = None,
    author: Annotated[list[str] | None, typer.Option(help="An author. Repeat it for each.")] = None,
    licence: Annotated[str | None, typer.Option("--license", help="The bundle's licence, as a URL.")] = None,
    url: Annotated[str | None, typer.Option(help="Where the bundle will be published.")] = None,
    no_compile: Annotated[bool, typer.Option("--no-compile", help="Write the LaTeX, but no PDF.")] = False,
    corpus: Annotated[Path | None, typer.Option(help="First index these documents, and evaluate.")] = None,
    rag_db: Annotated[Path | None, typer.Option(help="The index to evaluate. Default: OUT/index")] = None,
    collection: Annotated[str | None, typer.Option(help="The index's collection.")] = None,
    embedding_model: Annotated[str | None, typer.Option(help="The index's embedding model.")] = None,
    queries: Annotated[Path | None, typer.Option(help="Gold queries. Default: testbeam's gold set.")] = None,
    qrels: Annotated[Path | None, typer.Option(help="TREC or BEIR judgements for the queries.")] = None,
    skip_eval: Annotated[bool, typer.Option("--skip-eval", help="Neither index nor evaluate.")] = False,
    reuse_eval_json: Annotated[
        Path | None, typer.Option(help="Report this retrieval evaluation and no other, and run none.")
    ] = None,
    reuse_ogts_json: Annotated[
        Path | None, typer.Option(help="Report this run of code generation and no other.")
    ] = None,
    train: Annotated[bool, typer.Option("--train", help="First run `higgs train`.")] = False,
    csv: Annotated[Path | None, typer.Option(help="The file for `higgs train`. Implies --train.")] = None,
    as_json: JsonFlag = False,
) -> None:
    """Render a manuscript, an archive for Overleaf and a supplementary bundle from stored results."""
    from testbeam.report.manuscript import FrontMatter, find_results, write_paper
    from testbeam.report.manuscript.pdf import latex_is_installed
    from testbeam.report.manuscript.results import with_only

    runs_evaluation = not (skip_eval or reuse_eval_json)
    if runs_evaluation and not (corpus or rag_db) and (queries or qrels or collection or embedding_model):
        raise typer.BadParameter("An evaluation needs --corpus or --rag-db.")
    places, own = results or [path for path in [Path("results")] if path.is_dir()], out / "results"
    # A mistyped name is refused before the slow steps, not after.
    for path in filter(None, [*places, template, csv]):
        if not path.exists():
            raise UserError(f"{path}: does not exist.")
    if runs_evaluation and (corpus or rag_db):
        index = rag_db or out / "index"
        _evaluate(corpus, index, collection, embedding_model, queries, qrels, own / "retrieval.json")
    if train or csv:
        _train(csv, own / "higgs")
    found = find_results([*places, own] if own.is_dir() else places)
    for kind, chosen in (("retrieval_evaluation", reuse_eval_json), ("codegen_run", reuse_ogts_json)):
        found = with_only(found, kind, chosen) if chosen else found
    progress(
        "\n".join(f"{each.kind}: {each.path}" for each in found) or "warning: no stored result was found."
    )
    if not no_compile and not latex_is_installed():
        progress("note: pdflatex is not installed, so there is no PDF. On Debian: texlive-latex-base.")
    front = FrontMatter(title or FrontMatter.title, author or (), licence, url)
    written = write_paper(
        found, out, front=front, template=template, pdf=not no_compile and latex_is_installed()
    )
    if as_json:
        print_json([str(path) for path in written])
    else:
        print(*(path for path in written if path.parent == out), sep="\n")


def _evaluate(
    corpus: Path | None,
    rag_db: Path,
    collection: str | None,
    embedding_model: str | None,
    queries: Path | None,
    qrels: Path | None,
    output: Path,
) -> None:
    require_extra("retrieval", "chromadb", "bm25s", "ir_measures", "onnxruntime")
    from testbeam import retrieval
    from testbeam.files import write_json

    # The other half of testbeam's gold set was used for tuning.
    gold = retrieval.read_gold(queries or retrieval.GOLD_SET, qrels, split=None if queries else "report")
    if corpus:
        collection = retrieval.build_index(
            corpus, rag_db, collection=collection, embedding_model=embedding_model, progress=progress
        ).collection
    write_json(output, retrieval.evaluate(retrieval.open_index(rag_db, collection, embedding_model), gold))


def _train(csv: Path | None, output_dir: Path) -> None:
    require_extra("higgs", "xgboost", "sklearn")
    from testbeam.higgs import training

    training.train(csv, output_dir, log=progress)
