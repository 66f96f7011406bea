"""The causal graph: which columns cause which features."""

from collections.abc import Collection, Iterable, Sequence

from fairaudit import InputError

#: Each feature's causes. A feature comes after those of its causes that are features.
Parents = dict[str, list[str]]


def causal_parents(
    sensitives: Sequence[str], features: Sequence[str], edges: Iterable[Sequence[str]], roots: Collection[str]
) -> Parents:
    """A feature that neither `edges` nor `roots` mentions is a child of every sensitive column."""
    pairs = [_pair(edge) for edge in edges]
    mentioned = [*(name for pair in pairs for name in pair), *roots]
    for name in mentioned:
        if name not in features and name not in sensitives:
            raise InputError(
                f"the causal graph names '{name}', which is neither a sensitive column nor a feature. "
                f"Choose from: {', '.join([*sensitives, *features])}."
            )
    for cause, effect in pairs:
        if effect in sensitives or effect in roots:
            kind = "a root" if effect in roots else "a sensitive column"
            raise InputError(f"'{effect}' is {kind}, so it can have no cause. Remove the edge from '{cause}'.")
    parents = {name: [] if name in mentioned else list(sensitives) for name in features}
    return _with_edges(parents, pairs) if pairs else parents


def _pair(edge: Sequence[str]) -> tuple[str, str]:
    if isinstance(edge, str) or len(edge) != 2:
        raise InputError(f"an edge is a cause and its effect, such as ('sex', 'job'), not {edge!r}.")
    return str(edge[0]), str(edge[1])


def _with_edges(parents: Parents, edges: list[tuple[str, str]]) -> Parents:
    # These take seconds to import, which an audit without a graph should not pay.
    import networkx as nx
    from pgmpy.base import DAG

    dag = DAG()
    dag.add_nodes_from(parents)
    dag.add_edges_from([*edges, *((cause, name) for name, causes in parents.items() for cause in causes)])
    if not nx.is_directed_acyclic_graph(dag):
        cycle = [cause for cause, _ in nx.find_cycle(dag)]
        raise InputError(f"the causal graph has a cycle: {' -> '.join([*cycle, cycle[0]])}. Remove one of its edges.")
    return {name: sorted(dag.get_parents(name)) for name in nx.lexicographical_topological_sort(dag) if name in parents}


def descendants(parents: Parents, causes: Collection[str]) -> list[str]:
    """The features downstream of any of `causes`, in causal order."""
    found: list[str] = []
    for name, own in parents.items():
        if any(parent in causes or parent in found for parent in own):
            found.append(name)
    return found


def non_descendants(parents: Parents, causes: Collection[str]) -> list[str]:
    downstream = descendants(parents, causes)
    return [name for name in parents if name not in downstream]
