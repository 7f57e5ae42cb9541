"""Searches as folders, ours and users' alike: what a folder says of its paper, and where to find it."""

from testbeam.catalogue.search import Search, find_search, known_search, list_searches, read_search

__all__ = ["Search", "find_search", "known_search", "list_searches", "read_search"]
