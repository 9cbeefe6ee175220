"""Runs the binary as a user does, and prints each run's time and memory.

python commands.py BINARY limits        # hostile input, under a cap of 2 GB and 10 s
python commands.py BINARY sizes DATA    # each command on the usual input, and on ten times as much
"""

import csv
import gzip
import io
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import zstandard

Json = dict[str, Any]
TRANSFER = "0xddf252ad1be2c89b69c2b068fc378daa952ba7f163c4a11628f55a4df523b3ef"
CALL = '{"type":"CALL"}'


def run(command: list[str], capped: bool) -> tuple[float, float, int, str]:
    """The seconds, the peak megabytes, the exit status, and the first complaint."""
    cap = ["timeout", "10", "prlimit", f"--data={2 << 30}"] if capped else []
    with tempfile.TemporaryFile() as errors, tempfile.NamedTemporaryFile("r") as memory:
        start = time.perf_counter()
        # A child of this process would start with its memory on the account.
        timed = ["time", "--quiet", "--format=%M", f"--output={memory.name}", *cap, *command]
        status = subprocess.call(timed, stdout=subprocess.DEVNULL, stderr=errors)
        seconds = time.perf_counter() - start
        errors.seek(0)
        lines = errors.read(4000).decode(errors="replace").splitlines()
        complaint = next((line for line in lines if "error" in line or "panic" in line), "")
        return seconds, int(memory.read() or 0) / 1000, status, complaint.rpartition(": ")[2][:70]


def address(number: int) -> str:
    """A distinct address that is no precompile's."""
    return f"0x{number + 1000:020x}{'ab' * 10}"


def transfer(token: int, source: int, target: int, amount: int) -> Json:
    """A token's log."""
    topics = [TRANSFER, *(f"0x{address(party)[2:]:0>64}" for party in (source, target))]
    return {"address": address(token), "topics": topics, "data": f"0x{amount:064x}"}


def root(calls: Iterable[Json] = (), logs: Iterable[Json] = ()) -> str:
    """A transaction."""
    return json.dumps({"type": "CALL", "from": address(0), "to": address(1), "calls": list(calls), "logs": list(logs)})


def hub(size: int) -> str:
    """A contract that pays so many others, each of which pays it back."""
    back = {"type": "CALL", "to": address(1), "value": "0x2"}
    return root({"type": "CALL", "to": address(2 + spoke), "value": "0x1", "calls": [back]} for spoke in range(size))


def program(code: str) -> str:
    """A transaction to replay, with all the gas in the world."""
    transaction = {"from": address(0), "to": address(1), "gas": hex(2**62)}
    block = {"number": "0x1300000", "gasLimit": hex(2**62)}
    return json.dumps(
        {"chainId": 56, "block": block, "transaction": transaction, "prestate": {address(1): {"code": code}}}
    )


def hostile_traces() -> Iterator[tuple[str, str | bytes]]:
    """Each limit just below and far above, and the worst shapes below them."""
    for depth in (1024, 1_000_000):
        yield f"{depth:,} calls deep", '{"type":"CALL","calls":[' * depth + CALL + "]}" * depth
    for frames in (1_000_000, 10_000_000):
        yield f"{frames:,} frames", '{"type":"CALL","calls":[' + ",".join([CALL] * (frames - 1)) + "]}"
    for logs in (1_000_000, 10_000_000):
        yield f"{logs:,} logs", '{"type":"CALL","logs":[' + ",".join(['{"data":"0x"}'] * logs) + "]}"
    yield "a record of 255 MiB", '{"type":"CALL","input":"0x' + "00" * (255 << 19) + '"}'
    start, zeros = b'{"type":"CALL","input":"0x', b"0" * (1 << 26)
    yield "a zstd bomb of 64 GiB", zstandard.compress(start) + zstandard.compress(zeros) * 1024
    yield "a gzip bomb of 16 GiB", gzip.compress(start) + gzip.compress(zeros) * 256
    yield "1,000 amounts of 2^256 - 1", root(logs=[transfer(2, 3, 1, 2**256 - 1)] * 1000)
    yield "a token that logs 100,000 transfers", root(logs=(transfer(1, 2 + n, 3 + n, n + 1) for n in range(100_000)))
    yield "100,000 tokens", root(logs=(transfer(2 + n // 2, n % 2, 1 - n % 2, n + 1) for n in range(200_000)))
    for size in (10_000, 100_000):
        yield f"a hub of {size:,}", hub(size)
    yield "replaying an endless loop", program("0x5b600056")
    yield "replaying endless calls of 1 MiB", program("0x5b6000600062100000600061eeee5afa50600056")
    yield "replaying endless writes", program("0x5b5a5a55600056")


def hostile_sources() -> Iterator[tuple[str, str]]:
    """The same for Solidity."""
    body = 'msg.sender.call(""); x = 0;'
    for depth in (50, 1_000_000):
        yield (
            f"blocks {depth:,} deep",
            "contract C { uint x; function f() public {" + "{" * depth + body + "}" * depth + "}}",
        )
        yield f"brackets {depth:,} deep", "contract C { uint x = " + "(" * depth + "1" + ")" * depth + "; }"
    contract = "contract C%07d { uint x; function f() public { require(x > 0); " + body + " } }\n"
    for size in (15, 160):
        yield (
            f"{size} MiB of reentrant contracts",
            "".join(contract % n for n in range((size << 20) // len(contract % 0))),
        )
    functions = "".join(
        f"function f{n}() public {{ require(x > 0); f{n + 1}(); f{n + 1}(); {body} }}" for n in range(10_000)
    )
    yield (
        "10,000 functions that each call the next twice",
        f"contract C {{ uint x; {functions} function f10000() public {{}} }}",
    )
    yield (
        "10,000 bases",
        "contract C0 { uint x; }"
        + "".join(f"contract C{n + 1} is C{n} {{ function f() public {{ {body} }} }}" for n in range(10_000)),
    )


def limits(binary: str, folder: Path) -> bool:
    """Whether every run ended by itself, within the cap."""
    on_traces = [
        "scan --json",
        f"explain --html {folder}/page",
        "scan --detector anomaly",
        "features --features bridgeguard,money-motifs",
        "graphs",
    ]
    well = True
    for cases, file, commands in (
        (hostile_traces(), folder / "case.json", on_traces),
        (hostile_sources(), folder / "Case.sol", ["audit"]),
    ):
        for name, contents in cases:
            file.write_bytes(contents.encode() if isinstance(contents, str) else contents)
            runs = {
                command.split()[0 if "anomaly" not in command else -1]: run(
                    [binary, *command.split(), str(file)], capped=True
                )
                for command in commands
            }
            well &= all(status in (0, 1, 2) for _, _, status, _ in runs.values())
            figures = ", ".join(
                f"{command} {seconds:.1f} s {memory:.0f} MB ({status})"
                for command, (seconds, memory, status, _) in runs.items()
            )
            print(f"{name}: {figures}. {next(iter(runs.values()))[3]}", flush=True)
    return well


def unpack(path: Path) -> str:
    """A compressed file's text."""
    with zstandard.open(path, "rt") as file:
        return str(file.read())


def write_inputs(data: Path, folder: Path, copies: int) -> None:
    """Some 6,000 transactions, their labels, bridge events and Solidity files, so many times over."""
    records = [
        json.loads(line)
        for name, step in (("benign-replayed", 6), ("attacks", 10))
        for line in unpack(data / f"transactions/{name}.jsonl.zst").splitlines()[::step]
    ]
    labels = {row["hash"]: row for row in csv.DictReader(io.StringIO(unpack(data / "transactions/labels.csv.zst")))}
    sources = [json.loads(line)["source"] for line in unpack(data / "solidity/scrubd_cd.jsonl.zst").splitlines()[::4]]
    (folder / "sources").mkdir()
    with (folder / "records.jsonl").open("w") as out, (folder / "labels.csv").open("w") as table:
        print("hash,label,incident", file=table)
        for copy in range(copies):
            for record in records:
                name = record.get("hash") or record["id"]
                fresh, label = f"0x{copy:02x}{name.encode().hex()[-62:]:0>62}", labels[name]
                print(json.dumps({**record, "hash": fresh, "receipt": None}), file=out)
                print(fresh, label["label"], label["incident"], sep=",", file=table)
            for place, source in enumerate(sources):
                (folder / f"sources/{copy}-{place}.sol").write_text(source)
    events = (f"{side},{n},0xab,5\n" for n in range(10_000 * copies) for side in ("request", "release"))
    (folder / "events.csv").write_text("side,id,recipient,amount\n" + "".join(events))


def sizes(binary: str, folder: Path, data: Path) -> bool:
    """Whether every command succeeded."""
    one = min(run([binary, "scan", "examples/traces/attacks/reentrancy.json"], capped=False) for _ in range(20))
    print(f"scanning one transaction from the shell: {1000 * one[0]:.1f} ms, {one[1]:.0f} MB")
    records, labelled = "{0}/records.jsonl", "{0}/records.jsonl --labels {0}/labels.csv"
    commands = {
        "scan": f"scan --json --threads 1 {records}",
        "scan on two threads": f"scan --json --threads 2 {records}",
        "scan --detector anomaly": f"scan --json --detector anomaly --threads 1 {records}",
        "explain": f"explain --threads 1 --tx {{1}} {records}",
        "features": f"features --threads 1 {records}",
        "graphs": f"graphs --threads 1 {records}",
        "activity": f"activity --threads 1 --dapps examples/dapps.csv {records}",
        "train": f"train --threads 1 --out {{0}}/model {labelled}",
        "eval": f"eval --threads 1 {labelled}",
        "pretrain": f"pretrain --epochs 1 --out {{0}}/weights --comments {data}/text/comments.jsonl.zst --encoder crates/txguard-model/tests/reference/bert {records}",
        "reconcile": "reconcile {0}/events.csv",
        "audit": "audit {0}/sources",
    }
    for copies in (1, 10):
        (folder / str(copies)).mkdir()
        write_inputs(data, folder / str(copies), copies)
    with (folder / "1/records.jsonl").open() as file:
        first = json.loads(file.readline())["hash"]
        print(f"{1 + sum(1 for _ in file)} transactions, and ten times as many:")
    well = True
    for name, command in commands.items():
        runs = [run([binary, *command.format(folder / copies, first).split()], capped=False) for copies in ("1", "10")]
        well &= all(status == 0 or name == "audit" for _, _, status, _ in runs)
        print(
            f"  {name:24}",
            *(f"{seconds:6.2f} s {memory:4.0f} MB {complaint}" for seconds, memory, _, complaint in runs),
            flush=True,
        )
    return well


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        ended_well = (
            limits(sys.argv[1], Path(scratch))
            if sys.argv[2] == "limits"
            else sizes(sys.argv[1], Path(scratch), Path(sys.argv[3]))
        )
    sys.exit(0 if ended_well else os.EX_SOFTWARE)
