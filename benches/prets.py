"""txguard's graph transformer in PyTorch Geometric, as the reference and the peer.

    python prets.py FOLDER [DEVICE]

FOLDER holds `weights.safetensors` and `batch.json`, a list of exported graphs with their `comment`
vectors. The outputs, losses and gradients go into `reference.safetensors` there, and the times in
seconds to standard output.
"""

import json
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from safetensors import safe_open
from safetensors.torch import load_file, save_file
from torch import Tensor, nn
from torch.nn import functional
from torch_geometric.data import Batch, Data
from torch_geometric.nn import TransformerConv, global_add_pool, global_max_pool, global_mean_pool

Json = dict[str, Any]


def load(graph: Json) -> Data:
    """A line of `txguard graphs`."""
    dense = {key: torch.sparse_coo_tensor(**graph[key], check_invariants=True).to_dense() for key in ("x", "edge_attr")}
    return Data(edge_index=torch.tensor(graph["edge_index"], dtype=torch.long), **dense)


@dataclass
class Rows:
    """Nodes or edges, with only the columns that they use and each name once."""

    features: Tensor
    columns: Tensor
    names: Tensor
    name_of_row: Tensor


@dataclass
class Inputs:
    """A batch on the device. Making it is not timed."""

    nodes: Rows
    edges: Rows
    batch: Batch
    summaries: Tensor
    commented: Tensor
    comments: Tensor


def collate(graphs: list[Json], words: dict[str, Tensor], text: int, device: str) -> Inputs:
    """Joins graphs."""

    def name_vector(name: str | None) -> Tensor:
        known = [words[word] for word in (name or "").split() if word in words]
        return torch.stack(known).mean(0) if known else torch.zeros(text)

    def rows(features: Tensor, key: str) -> Rows:
        names = [name for graph in graphs for name in graph[key]]
        places = {name: place for place, name in enumerate(dict.fromkeys(names))}
        columns = features.any(0).nonzero().flatten()
        vectors = torch.stack([name_vector(name) for name in places])
        parts = features[:, columns], columns, vectors, torch.tensor([places[name] for name in names])
        return Rows(*(part.to(device) for part in parts))

    def summary(data: Data) -> Tensor:
        parts = [torch.stack([part.amax(0), part.sum(0).log1p()], 1) for part in (data.x[:, :-256], data.edge_attr)]
        return torch.cat(parts).flatten()

    loaded = [load(graph) for graph in graphs]
    batch = Batch.from_data_list(loaded)
    commented = [place for place, graph in enumerate(graphs) if graph["comment"]]
    return Inputs(
        rows(batch.x, "node_name"),
        rows(batch.edge_attr, "edge_name"),
        batch.to(device),
        torch.stack([summary(data) for data in loaded]).to(device),
        torch.tensor(commented, device=device),
        torch.tensor([graphs[place]["comment"] for place in commented], device=device),
    )


class Network:
    """The network, holding its tensors under txguard's names."""

    def __init__(self, weights: dict[str, Tensor], settings: Json, device: str) -> None:
        shape = settings["shape"]
        self.weights = torch.tensor(
            [settings[loss] for loss in ("reconstruction", "summary", "contrast")], device=device
        )
        self.tensors = {name: tensor.to(device) for name, tensor in weights.items() if name != "words"}
        self.trained = {
            name: nn.Parameter(tensor)
            for name, tensor in self.tensors.items()
            if "running" not in name and "standard" not in name
        }
        width, heads = shape["width"], shape["heads"]
        self.layers = []
        for block in range(shape["blocks"]):
            layer = TransformerConv(width, width // heads, heads, edge_dim=width)
            for part in ("query", "key", "value", "edge", "skip"):
                linear, name = getattr(layer, f"lin_{part}"), f"blocks.{block}.{part}"
                linear.weight = self.trained[f"{name}.weight"] = nn.Parameter(
                    self.tensors[f"{name}.weight"].T.contiguous()
                )
                linear.bias = self.trained.get(f"{name}.bias")
            self.layers.append(layer)
        self.tensors.update(self.trained)

    def linear(self, name: str, x: Tensor) -> Tensor:
        """One of txguard's layers."""
        return functional.linear(x, self.tensors[f"{name}.weight"].T, self.tensors.get(f"{name}.bias"))

    def norm(self, name: str, x: Tensor, eps: float = 1e-5) -> Tensor:
        """A batch norm, which uses the batch's statistics where gradients are on."""
        mean, variance, gamma, beta = (
            self.tensors[f"{name}.{part}"] for part in ("running_mean", "running_var", "gamma", "beta")
        )
        return functional.batch_norm(x, mean, variance, gamma, beta, training=torch.is_grad_enabled(), eps=eps)

    def project(self, name: str, rows: Rows) -> Tensor:
        """The projections by type."""
        numbers = rows.features @ self.tensors[f"{name}.features.weight"][rows.columns]
        return numbers + self.linear(f"{name}.text", rows.names).index_select(0, rows.name_of_row)

    def forward(self, inputs: Inputs) -> tuple[Tensor, Tensor]:
        """The embeddings and the reconstruction errors."""
        x, edges, batch = self.project("nodes", inputs.nodes), self.project("edges", inputs.edges), inputs.batch
        for block, layer in enumerate(self.layers):
            x = self.norm(f"blocks.{block}.norm", layer(x, batch.edge_index, edges)).relu() + x
        mean, total, most = (
            pool(x, batch.batch, batch.num_graphs) for pool in (global_mean_pool, global_add_pool, global_max_pool)
        )
        features = self.norm("standard", torch.cat([mean, total.asinh(), most], 1))
        embeddings = self.linear("encoder.output", self.linear("encoder.hidden", features).relu())
        rebuilt = self.linear("decoder.output", self.linear("decoder.hidden", embeddings).relu())
        summary_miss = self.linear("summary_decoder", embeddings) - self.norm(
            "summary_standard", inputs.summaries, 0.05
        )
        return embeddings, torch.stack([miss.square().mean(1) for miss in (rebuilt - features, summary_miss)], 1)

    def backward(self, inputs: Inputs) -> Tensor:
        """Leaves the gradients in the parameters, and returns the losses."""
        embeddings, errors = self.forward(inputs)
        graphs, comments = embeddings[inputs.commented], self.linear("comments", inputs.comments)
        logits = functional.normalize(graphs) @ functional.normalize(comments).T
        logits = logits * self.tensors["sharpness"].exp().clamp(max=100)
        pairs = torch.arange(len(logits), device=logits.device)
        contrast = (functional.cross_entropy(logits, pairs) + functional.cross_entropy(logits.T, pairs)) / 2
        losses = torch.cat([errors.mean(0), contrast[None]])
        torch.autograd.backward(losses @ self.weights)
        return losses.detach()


def best_time(job: Callable[[], object]) -> float:
    """The least of the runs that fit in a second, and of two at least."""
    times: list[float] = []
    while len(times) < 2 or sum(times) < 1:
        start = time.perf_counter()
        job()
        times.append(time.perf_counter() - start)
    return min(times)


def main() -> None:
    """Writes the reference, and prints the times."""
    folder, device = Path(sys.argv[1]), sys.argv[2] if len(sys.argv) > 2 else "cpu"
    torch.set_num_threads(1)
    with safe_open(folder / "weights.safetensors", "pt") as file:
        header = json.loads(file.metadata()["txguard"])["header"]
    weights, graphs = load_file(folder / "weights.safetensors"), json.loads((folder / "batch.json").read_text())
    words, text = dict(zip(header["words"], weights["words"], strict=True)), weights["words"].shape[1]
    network = Network(weights, header["card"]["settings"], device)
    together = collate(graphs, words, text, device)
    apart = [collate([graph], words, text, device) for graph in graphs]

    def infer(inputs: Inputs) -> list[Tensor]:
        with torch.inference_mode():
            embeddings, errors = network.forward(inputs)
            return [embeddings.cpu(), (errors @ network.weights[:2]).cpu()]

    reference = dict(zip(("embeddings", "errors"), infer(together), strict=True))
    reference["losses"] = network.backward(together)
    for name, tensor in network.trained.items():
        gradient = torch.zeros_like(tensor) if tensor.grad is None else tensor.grad
        reference[name] = gradient.t() if name.startswith("blocks") else gradient
    save_file({name: tensor.cpu().contiguous() for name, tensor in reference.items()}, folder / "reference.safetensors")

    adamw = torch.optim.AdamW(network.trained.values(), lr=1e-4)

    def step() -> None:
        adamw.zero_grad()
        losses = network.backward(together)
        adamw.step()
        losses.cpu()

    jobs = [lambda: [infer(inputs) for inputs in apart], lambda: infer(together), step]
    json.dump([best_time(job) for job in jobs], sys.stdout)


if __name__ == "__main__":
    main()
