"""DuckDB and Polars on the workloads of files.py: files_columnar.py ENGINE WORKLOAD DIR RUNS."""

import shutil
import sys
import time
from collections.abc import Callable
from pathlib import Path

ENGINE, WORKLOAD, DIR, RUNS = sys.argv[1], sys.argv[2], Path(sys.argv[3]), int(sys.argv[4])
FILES, TABLE, OUT = f"{DIR / WORKLOAD}/*", f"{DIR}/table/*", DIR / "written"
MODULUS = 1_000_003
# Both are told the types, as our row type tells us.
TYPES = {
    "id": "BIGINT",
    "store": "VARCHAR",
    "product": "VARCHAR",
    "quantity": "BIGINT",
    "price": "DOUBLE",
    "note": "VARCHAR",
}
Job = Callable[[], object]


def duckdb_job() -> Job:
    import duckdb

    db = duckdb.connect(config={"autoinstall_known_extensions": "false"})
    db.execute("set threads=2; set enable_progress_bar=false")
    if WORKLOAD.startswith("write-"):
        db.execute(f"create table t as from read_parquet('{TABLE}')")
        columns, options = {
            "write-text": ("note", "format csv, header false, quote ''"),
            "write-csv": ("*", "format csv"),
            "write-json": ("*", "format json"),
            "write-parquet": ("*", "format parquet, compression snappy"),
        }[WORKLOAD]
        query = f"copy (select {columns} from t) to '{OUT}' ({options}, per_thread_output)"
    else:
        lines = f"read_csv('{FILES}', columns={{'l': 'VARCHAR'}}, delim='|', quote='', auto_detect=false)"
        source = {
            "text": f"(select split_part(l, ' ', 2) store, split_part(l, ' ', 4)::bigint quantity from {lines})",
            "json": f"read_ndjson('{FILES}', columns={TYPES})",
            "parquet": f"read_parquet('{FILES}')",
        }.get(WORKLOAD, f"read_csv('{FILES}', columns={TYPES}, header=true, auto_detect=false)")
        query = f"select sum(v % {MODULUS}) from (select sum(quantity) v from {source} group by store)"
    return lambda: db.execute(query).fetchall()[0][0]


def polars_job() -> Job:
    import polars as pl

    kinds = {"BIGINT": pl.Int64, "VARCHAR": pl.String, "DOUBLE": pl.Float64}
    schema = {name: kinds[kind] for name, kind in TYPES.items()}
    table = pl.read_parquet(TABLE) if WORKLOAD.startswith("write-") else pl.DataFrame()

    def write() -> object:
        OUT.mkdir()
        frame, path = table.lazy(), OUT / "part"
        match WORKLOAD:
            case "write-text":
                frame.select("note").sink_csv(path, include_header=False, quote_style="never")
            case "write-csv":
                frame.sink_csv(path)
            case "write-json":
                frame.sink_ndjson(path)
            case _:
                frame.sink_parquet(path, compression="snappy")
        return len(table)

    def read() -> object:
        match WORKLOAD:
            case "text":
                lines = pl.scan_csv(FILES, has_header=False, schema={"l": pl.String}, quote_char=None)
                words = lines.select(pl.col("l").str.split_exact(" ", 3)).unnest("l")
                frame = words.select(store="field_1", quantity=pl.col("field_3").cast(pl.Int64))
            case "json":
                frame = pl.scan_ndjson(FILES, schema=schema)
            case "parquet":
                frame = pl.scan_parquet(FILES)
            case _:
                frame = pl.scan_csv(FILES, schema=schema)
        totals = frame.group_by("store").agg(pl.col("quantity").sum() % MODULUS)
        return totals.select(pl.col("quantity").sum()).collect(engine="streaming").item()

    return write if WORKLOAD.startswith("write-") else read


job = duckdb_job() if ENGINE == "duckdb" else polars_job()
for _ in range(RUNS):
    start = time.perf_counter()
    answer = job()
    print(f"result {time.perf_counter() - start:.4f} {answer}", flush=True)
    shutil.rmtree(OUT, ignore_errors=True)
