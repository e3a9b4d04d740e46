"""Write the inputs of files.py, each in a folder named after its workload: files_inputs.py DIR SCALE."""

import gzip
import sys
from pathlib import Path

import duckdb

DIR, SCALE = Path(sys.argv[1]), float(sys.argv[2])


def orders(millions: float) -> str:
    """Six columns, about 64 bytes a row as CSV, with 1,000 stores."""
    return f"""select i id, 'store-' || hash(i, 1) % 1000 store, 'product-' || hash(i, 2) % 50000 product,
        (hash(i, 3) % 1000)::bigint quantity, (hash(i, 4) % 100000) / 100 price, left(md5(i::text), 20) note
        from range({int(millions * 1e6 * SCALE)}) t(i)"""


def save(query: str, workload: str, name: str, options: str = "") -> Path:
    path = DIR / workload / name
    path.parent.mkdir(parents=True, exist_ok=True)
    duckdb.execute(f"copy ({query}) to '{path}' {options}")
    return path


def cut(workload: str, millions: float, count: int, extension: str) -> None:
    """`count` CSV files, each with the header."""
    whole = save(orders(millions), workload, "whole.csv")
    header, *lines = whole.read_bytes().splitlines(keepends=True)
    whole.unlink()
    for number in range(count):
        content = header + b"".join(lines[number::count])
        packed = gzip.compress(content, 6) if extension.endswith(".gz") else content
        whole.with_name(f"{number:05}{extension}").write_bytes(packed)


duckdb.execute("set enable_progress_bar=false")
save(orders(16.1), "text", "orders.txt", "(format csv, delimiter ' ', header false)")
save(orders(16.1), "csv", "orders.csv")
save(orders(13.6), "csv-quoted", "orders.csv", "(force_quote *)")
save(orders(8.3), "json", "orders.jsonl", "(format json)")
save(orders(27), "parquet", "orders.parquet")
save(orders(5), "table", "orders.parquet")
cut("gzip", 8, 32, ".csv.gz")
cut("small", 1, 20_000, ".csv")
