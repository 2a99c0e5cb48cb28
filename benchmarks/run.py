#!/usr/bin/env python3
"""Times the product beside this machine's ceilings and its peers, and checks what it times."""

import argparse
import dataclasses
import importlib
import json
import re
import sys
import traceback
from pathlib import Path

from harness import Bench, Result, Row


def all_rows() -> list[Row]:
    modules = sorted(path.stem for path in (Path(__file__).parent / "rows").glob("*.py"))
    return [row for name in modules for row in importlib.import_module(f"rows.{name}").ROWS]


def describe(name: str, result: Result) -> str:
    floor = "" if result.floor_share is None else f"{result.floor_share:.0%}"
    peers = ", ".join(
        f"{peer} {value:.3g} ({result.value / value:.2f}x)" for peer, value in result.peers.items()
    )
    value = f"{result.value:8.1f} {result.unit:<9}"
    return f"{name:<58} {value} {floor:>5} {result.error:6.2f}  {peers}"


def measure_all(bench: Bench, pattern: str) -> dict[str, Result | None]:
    print(f"{'':<77} {'floor':>5} {'error':>6}  peers")
    results: dict[str, Result | None] = {}
    for row in all_rows():
        if not re.search(pattern, row.name):
            continue
        try:
            result = results[row.name] = row.measure(bench)
            print(describe(row.name, result), flush=True)
        except Exception:  # noqa: BLE001 - one broken row must not cost the rest of the run
            results[row.name] = None
            print(f"{row.name} failed:\n{traceback.format_exc()}", flush=True)
    return results


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--json", type=Path, default="benchmark.json", help="where to write")
    parser.add_argument("--only", default="", help="a regular expression for the rows to run")
    parser.add_argument("--backend", choices=("cuda", "cpu"), default="cuda")
    parser.add_argument("--samples", type=int, default=1 << 27, help="in a device-resident row")
    parser.add_argument("--live-seconds", type=int, default=30, help="for the live pipelines")
    options = parser.parse_args()

    bench = Bench(options.backend, options.samples, options.live_seconds)
    with bench.own_stream():
        ceilings = {"device copy": bench.copy_rate, "memcpy": bench.memcpy_rate, **bench.pcie_rates}
        rates = (f"{name} {rate / 1e9:.1f} GB/s" for name, rate in ceilings.items())
        print(f"{bench.card}:", ", ".join(rates))
        results = measure_all(bench, options.only)

    rows = {name: result and dataclasses.asdict(result) for name, result in results.items()}
    report = {"card": bench.card, "bytes_per_second": ceilings, "rows": rows}
    options.json.write_text(json.dumps(report, indent=1) + "\n")
    wrong = [name for name, result in results.items() if not (result and result.error <= 1)]
    if wrong:
        print("Failed or outside the accuracy promise:", "; ".join(wrong))
    return 1 if wrong else 0


if __name__ == "__main__":
    sys.exit(main())
