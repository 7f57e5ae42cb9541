"""Compare embedding models and chunk settings on one corpus and one set of queries."""

from collections.abc import Mapping, Sequence
from itertools import product
from pathlib import Path
from typing import Any

from testbeam.retrieval.corpus import find_corpus, text_hash
from testbeam.retrieval.embedding import DEFAULT_MODEL, full_name, load_embedder
from testbeam.retrieval.evaluation import DEFAULT_K_LIST, FORMAT_VERSION, checked_depths, evaluate
from testbeam.retrieval.gold import Gold
from testbeam.retrieval.indexing import Progress, build_index, merge_chunking
from testbeam.retrieval.search import Mode
from testbeam.retrieval.stored_index import open_index


def sweep(
    source: Path,
    rag_db: Path,
    gold: Gold,
    *,
    models: Sequence[str] = (),
    chunkings: Sequence[Mapping[str, Any]] = ({},),
    modes: Sequence[Mode] = ("hybrid",),
    k_list: Sequence[int] = DEFAULT_K_LIST,
    progress: Progress = lambda message: None,
) -> dict[str, Any]:
    """A row for each combination. Their indexes stay under `rag_db`, so a second sweep embeds nothing."""
    # Refuse any bad setting before the first minutes of embedding.
    checked_depths(k_list, None)
    manifest = find_corpus(source).indexing
    settings = dict.fromkeys(merge_chunking(manifest.chunk_settings, layer) for layer in chunkings)
    names = dict.fromkeys(map(full_name, models or [manifest.embedding_model or DEFAULT_MODEL]))
    for model in names:
        load_embedder(model)
    rows, warnings = [], []
    for model, chunking in product(names, settings):
        folder = rag_db / "sweep" / text_hash(model + chunking.model_dump_json())[:16]
        report = build_index(
            source, folder, embedding_model=model, chunking=chunking.model_dump(), progress=progress
        )
        index = open_index(folder, report.collection)
        for mode in dict.fromkeys(modes):
            result = evaluate(index, gold, k_list, mode)
            rows.append(
                {**result["index"], "mode": mode, **{key: result[key] for key in ("aggregate", "intervals")}}
            )
            warnings += result["warnings"]
    return {
        "format_version": FORMAT_VERSION,
        "kind": "retrieval_sweep",
        "settings": {key: value for key, value in result["settings"].items() if key != "mode"},
        "counts": result["counts"],
        "chance": result["chance"],
        "rows": rows,
        "gold": result["gold"],
        "warnings": list(dict.fromkeys(warnings)),
    }
