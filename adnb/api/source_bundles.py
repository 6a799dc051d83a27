"""Definitions as source text, which can be pickled, or merged with the definitions of another module."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from functools import lru_cache

from adnb.api.sources import foreign_path
from adnb.incremental.graph import Graph
from adnb.incremental.workspace import Workspace
from adnb.language.definitions import split
from adnb.language.source import Source

SourceBundle = tuple[tuple[str, str, int, tuple[str, ...]], ...]
"""The name, text and precision of each source, and the names that are taken from it. Pickles store this as it is.

Sources are kept whole, so that errors show the same lines.
"""


def pack(graph: Graph, names: Iterable[str]) -> SourceBundle:
    """`names` and all that they depend on."""
    taken: dict[Source, list[str]] = defaultdict(list)
    for name in sorted(graph.reach(graph.nodes.keys() & names)):
        if ":" not in name:  # What is imported is imported again.
            taken[graph.definitions[name].source].append(name)
    return tuple((source.name, source.text, source.precision, tuple(its_names)) for source, its_names in taken.items())


def pack_together(selections: Iterable[tuple[Graph, list[str]]]) -> SourceBundle:
    """One bundle from several graphs. Raises if a name would refer to something else once they are merged."""
    chosen = [(graph, graph.reach(names)) for graph, names in selections]
    joint = Graph({name: graph.nodes[name] for graph, names in chosen for name in sorted(names)})
    for graph, names in chosen:
        if clashes := names & joint.affected_since(Graph({name: graph.nodes[name] for name in names})):
            raise TypeError(
                f"these functions come from different modules, and `{min(clashes)}` would change its meaning if they "
                "were put together; compile them from one source"
            )
    return pack(joint, joint.nodes)


# A worker is sent the same function with each task, and should load it once.
@lru_cache(maxsize=32)
def unpack(bundle: SourceBundle, cache_dir: str | None = None) -> Workspace:
    workspace = Workspace(cache_dir)
    sources = [(Source(name, text, precision), names) for name, text, precision, names in bundle]
    workspace.adopt([each for source, names in sources for each in split(source) if each.name in names])
    if any(map(foreign_path, workspace.revision.graph.definitions.values())):
        from adnb.api.python_link import link_of

        link_of(workspace).capture  # noqa: B018
    return workspace
