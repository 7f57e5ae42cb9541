"""Search over scientific documents, and its evaluation. Needs the `retrieval` extra."""

from testbeam.retrieval.answering import answer
from testbeam.retrieval.evaluation import evaluate, evaluate_run
from testbeam.retrieval.gold import GOLD_SET, SEARCHES_GOLD_SET, read_gold
from testbeam.retrieval.indexing import build_index
from testbeam.retrieval.memory_index import index_files, index_texts
from testbeam.retrieval.search import Hit, Index
from testbeam.retrieval.stored_index import open_index

__all__ = [
    "GOLD_SET",
    "SEARCHES_GOLD_SET",
    "Hit",
    "Index",
    "answer",
    "build_index",
    "evaluate",
    "evaluate_run",
    "index_files",
    "index_texts",
    "open_index",
    "read_gold",
]
