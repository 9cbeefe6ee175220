"""Times Slither's reentrancy analysis, without its compile, on the files on standard input."""

import contextlib
import json
import logging
import re
import sys
import tempfile
import time
from pathlib import Path
from typing import TypedDict

from crytic_compile import CryticCompile
from crytic_compile.platform.solc_standard_json import SolcStandardJson
from slither import Slither
from slither.detectors.all_detectors import ReentrancyEth, ReentrancyReadBeforeWritten

# solc-js, behind the two flags of solc's that Slither uses.
COMPILER = """#!/usr/bin/env node
const solc = require("solc%s");
const compile = solc.compileStandardWrapper ?? solc.compile;
console.log(process.argv.includes("--version")
  ? "Version: " + solc.version()
  : compile(require("fs").readFileSync(0, "utf8")));
"""


class Record(TypedDict):
    """A file, and the version of the compiler for it."""

    id: str
    source: str
    solc: str


def seconds(record: Record) -> float:
    """The least of two runs of the analysis."""
    compiler, source = Path("solc").resolve(), Path("Source.sol")
    compiler.write_text(COMPILER % record["solc"].split(".")[1])
    compiler.chmod(0o700)
    source.write_text(re.sub(r"pragma solidity[^;]*;", "", record["source"]))
    times = []
    for _ in range(2):
        job = SolcStandardJson()
        job.to_dict()["sources"][source.name] = {"content": source.read_text()}
        compiled = CryticCompile(job, solc=str(compiler))
        start = time.perf_counter()
        slither = Slither(compiled)
        slither.register_detector(ReentrancyEth)
        slither.register_detector(ReentrancyReadBeforeWritten)
        slither.run_detectors()
        times.append(time.perf_counter() - start)
    return min(times)


def main() -> None:
    """Prints each file's time, or null where the compiler or Slither fails."""
    logging.disable()
    records: list[Record] = json.load(sys.stdin)
    times: list[float | None] = []
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        for record in records:
            try:
                times.append(seconds(record))
            except Exception as error:  # noqa: BLE001
                print(f"{record['id']}: {str(error)[:80]!r}", file=sys.stderr)
                times.append(None)
    json.dump(times, sys.stdout)


if __name__ == "__main__":
    main()
