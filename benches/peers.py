"""Times igraph's triad census and karateclub's graph2vec on the graphs on standard input."""

import json
import sys
import time
from collections.abc import Callable
from typing import TypedDict

import igraph
import networkx
from karateclub import Graph2Vec


class Graph(TypedDict):
    """An xTEG, and whether it is held out of fitting."""

    nodes: int
    edges: list[tuple[int, int]]
    test: bool


def best_time(job: Callable[[], object]) -> float:
    """The least of three runs, in seconds."""
    times = []
    for _ in range(3):
        start = time.perf_counter()
        job()
        times.append(time.perf_counter() - start)
    return min(times)


def main() -> None:
    """Prints the times, and each graph's vector."""
    graphs: list[Graph] = json.load(sys.stdin)
    # Building the peers' own graphs is not timed.
    native = [igraph.Graph(graph["nodes"], graph["edges"], directed=True) for graph in graphs]
    simple = [networkx.DiGraph(graph["edges"]) for graph in graphs]
    train = [each for each, graph in zip(simple, graphs, strict=True) if not graph["test"]]
    test = [each for each, graph in zip(simple, graphs, strict=True) if graph["test"]]

    model = Graph2Vec(dimensions=16, workers=1)
    results = {
        "triad_census": best_time(lambda: [graph.triad_census() for graph in native]),
        "fit": best_time(lambda: model.fit(train)),
        "infer": best_time(lambda: model.infer(test)),
        # Inferring them all, as txguard does, serves a classifier better than the fitted ones.
        "vectors": model.infer(simple).tolist(),
    }
    json.dump(results, sys.stdout)


if __name__ == "__main__":
    main()
