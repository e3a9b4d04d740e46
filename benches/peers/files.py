#!/usr/bin/env python3
"""Time reading and writing files beside DuckDB and Polars, in one run."""

import argparse
import os
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

from compare import HERE, measure, python

WORKLOADS = "text csv csv-quoted json parquet gzip small write-text write-csv write-json write-parquet"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*", default=WORKLOADS.split())
    parser.add_argument("--ours", required=True, help="command that takes WORKLOAD DIR RUNS")
    parser.add_argument("--peers", default="duckdb polars", help="space-separated (default: %(default)s)")
    parser.add_argument("--scale", type=float, default=1.0)
    parser.add_argument("--runs", type=int, default=4, help="the first is a warm-up")
    parser.add_argument("--cache", type=Path, default=Path(tempfile.gettempdir()) / "rdd-peers")
    args = parser.parse_args()

    data = args.cache / f"files-{args.scale}"
    if not (data / "ready").exists():
        subprocess.run([python(args.cache), HERE / "files_inputs.py", data, str(args.scale)], check=True)
        (data / "ready").touch()
    os.environ["RDD_THREADS"] = "2"

    trouble = False
    for workload in args.workloads:
        task = [workload, str(data), str(args.runs)]
        ours = measure([*shlex.split(args.ours), *task])
        assert ours, f"{args.ours} printed no result"
        peer = [python(args.cache), str(HERE / "files_columnar.py")]
        results = {"ours": ours} | {name: measure([*peer, name, *task]) for name in args.peers.split()}
        for name, result in results.items():
            assert result, f"{name} printed no result"
            figures = (
                f"{result.seconds:7.3f} s {result.peak_mib:6} MiB {result.seconds / ours.seconds:6.2f}x ours"
            )
            verdict = "" if result.answer == ours.answer else "  ANSWERS DIFFER"
            print(f"{workload:14} {name:7} {figures}  answer {result.answer}{verdict}", flush=True)
            trouble |= bool(verdict)
    return int(trouble)


if __name__ == "__main__":
    sys.exit(main())
