"""Search, cross sections and the checks, for a user's own assistant, over the Model Context Protocol."""

import logging
import shutil
import tempfile
import threading
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

from mcp.server import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations

from testbeam import __version__
from testbeam.agents.tools.assembly import render_manual
from testbeam.bench import checking
from testbeam.catalogue import list_searches
from testbeam.errors import UserError
from testbeam.models.cross_sections import cross_section, processes
from testbeam.papers import paper_for
from testbeam.retrieval import Index, index_files, open_index
from testbeam.retrieval.search import Mode

_MOST_PASSAGES = 50


def _paper_ids() -> list[str]:
    return [search.id for search in list_searches()]


class Library:
    """What `search` looks through: the user's index, or else the manual and the papers, without answers."""

    def __init__(self, rag_db: Path | None, papers_dir: Path | None) -> None:
        if papers_dir and not papers_dir.is_dir():
            raise UserError(f"--papers {papers_dir}: is not a folder.")
        self._papers_dir = papers_dir
        self._indexes: dict[str | None, Index] = {None: open_index(rag_db)} if rag_db else {}

    def index(self, paper: str | None) -> Index:
        paper = paper.strip().upper() if paper else None
        if paper and paper not in _paper_ids():
            raise UserError(f"There is no paper {paper[:40]!r}. Choose from: {', '.join(_paper_ids())}.")
        if paper not in self._indexes:
            self._indexes[paper] = _index_of({paper: self._file(paper)} if paper else self._local_papers())
        return self._indexes[paper]

    def _file(self, paper: str) -> Path:
        return paper_for(paper, self._papers_dir).path

    def _local_papers(self) -> dict[str, Path]:
        found = {}
        for paper in _paper_ids() if self._papers_dir else ():
            # Asking for one by name says why it is missing.
            with suppress(UserError):
                found[paper] = self._file(paper)
        return found


def _index_of(papers: dict[str, Path]) -> Index:
    with tempfile.TemporaryDirectory() as folder:
        manual = Path(folder, "MANUAL.md")
        manual.write_text(render_manual((), defaultdict(str)), encoding="utf-8")
        copies: Sequence[Path] = [
            shutil.copyfile(at, Path(folder, f"{name}.pdf")) for name, at in papers.items()
        ]
        return index_files([manual, *copies])


def build_server(library: Library, tasks_dir: Path | None, mode: Mode) -> MCPServer:
    server: MCPServer = MCPServer("testbeam", version=__version__, log_level="WARNING")
    logging.getLogger("bm25s").propagate = False  # It sets its own level to DEBUG.
    read_only = ToolAnnotations(read_only_hint=True)
    one_at_a_time = threading.Lock()

    @contextmanager
    def serving() -> Iterator[None]:
        """Calls come on several threads, which PDFium does not allow."""
        try:
            with one_at_a_time:
                yield
        except (UserError, OSError) as error:
            raise ToolError(str(error)) from None

    @server.tool(annotations=read_only)
    def search(query: str, paper: str | None = None, k: int = 5) -> dict[str, Any]:
        """Find the k passages that best match a question, in the simulation tools' manual and the papers.

        `paper` narrows the papers to one CMS search, such as CMS-SUS-16-047, and downloads it if need be.
        """
        with serving():
            index = library.index(paper)
            hits = index.search(query, min(k, _MOST_PASSAGES), mode, all_passages=True)
            documents = sorted({chunk.path for chunk in index.chunks})
            return {"hits": list(map(asdict, hits)), "searched": documents[:_MOST_PASSAGES]}

    @server.tool(
        annotations=read_only,
        description=(
            "The LHC SUSY Cross Section Working Group's production cross section in pb, without branching "
            f"fractions. `mass` is in GeV, and `process` is one of: {', '.join(processes())}. "
            "`order` is nlo_nll (the default where there is a table) or nnlo_nnll."
        ),
    )
    def xsec(process: str, mass: float, energy_tev: float = 13, order: str | None = None) -> dict[str, Any]:
        with serving():
            return asdict(cross_section(process, mass, energy_tev, order))

    @server.tool(annotations=read_only)
    def check(
        workspace: str,
        task: str | None = None,
        point: str | None = None,
        results: str | None = None,
        luminosity_fb: float | None = None,
        energy_tev: float | None = None,
        squark_states: int | None = None,
    ) -> dict[str, Any]:
        """Look for faults in a recast's folder, without a reference, and say what could not be checked.

        Give a task's id, or a model point such as T6gg_1750_1650. It only reads: cards, event files, the
        HEPData table of yields (`results`) and results/ledger.json, with the keys xsec_pb, luminosity_fb,
        branching, sum_weights, selected_weights (one for each bin), selected_weights_squared and cutflow.
        """
        with serving():
            target, report = checking.check(
                Path(workspace).expanduser(),
                task=task,
                tasks_dir=tasks_dir,
                point=point,
                results=results,
                luminosity_fb=luminosity_fb,
                energy_tev=energy_tev,
                squark_states=squark_states,
            )
            return report.to_json() | {"point": target.point}

    return server
