"""Check files in both directions against DuckDB, Polars and Spark.

Writes the fixtures beside this script from events.jsonl, runs the tests that read them, and has each
peer read what this project writes. Run it with the Python that benches/peers/compare.py sets up.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from datetime import UTC, date, datetime
from pathlib import Path
from typing import Any

import duckdb
import polars as pl
from pyspark.sql import SparkSession

HERE = Path(__file__).resolve().parent
SPARK_SCHEMA = (
    "id long, name string, score double, tags array<string>, place struct<city: string, codes: array<int>>,"
    " day date, local timestamp_ntz, instant timestamp"
)
DUCKDB_TYPES = {
    "id": "BIGINT",
    "name": "VARCHAR",
    "score": "DOUBLE",
    "tags": "VARCHAR[]",
    "place": "STRUCT(city VARCHAR, codes INTEGER[])",
    "day": "DATE",
    "local": "TIMESTAMP",
    "instant": "TIMESTAMPTZ",
}
Rows = list[dict[str, Any]]


def events() -> Rows:
    rows = [json.loads(line) for line in (HERE / "events.jsonl").read_text("utf-8").splitlines()]
    for row in rows:
        for name, kind in [("day", date), ("local", datetime), ("instant", datetime)]:
            row[name] = row[name] and kind.fromisoformat(row[name])
    return rows


def write_fixtures(spark: Any, scratch: Path) -> None:
    source = f"read_ndjson('{HERE}/events.jsonl', columns={DUCKDB_TYPES})"
    duckdb.execute(f"copy (select *, 12.5::decimal(9, 2) price from {source}) to '{HERE}/duckdb.parquet'")
    pl.DataFrame(events()).write_parquet(HERE / "polars.parquet")
    frame = spark.createDataFrame(events(), SPARK_SCHEMA).coalesce(1)
    frame.write.parquet(str(scratch / "spark"))
    shutil.copy(next(scratch.glob("spark/*.parquet")), HERE / "spark.parquet")
    frame.write.partitionBy("day").mode("overwrite").parquet(str(HERE / "spark-tree"))
    for checksum in HERE.glob("spark-tree/**/.*.crc"):
        checksum.unlink()
    for part in list(HERE.glob("spark-tree/*/*.parquet")):
        part.rename(part.with_name("part-00000.parquet"))


def read_with_each(spark: Any, path: Path) -> Iterator[tuple[str, Rows]]:
    files = f"{path}/**/*.parquet" if path.is_dir() else str(path)
    yield "duckdb", duckdb.sql(f"from '{files}'").to_arrow_table().to_pylist()
    if ".csv" in path.suffixes:
        polars, frame = (
            pl.read_csv(path),
            spark.read.csv(files, "city string, amount long", header=True, escape='"', multiLine=True),
        )
    elif ".jsonl" in path.suffixes:
        polars, frame = pl.read_ndjson(path), spark.read.json(files)
    else:
        polars, frame = (
            pl.read_parquet(files, hive_partitioning=path.name == "tree"),
            spark.read.parquet(str(path)),
        )
    yield "polars", polars.to_dicts()
    rows = [row.asDict(recursive=True) for row in frame.collect()]
    # PySpark gives an instant as a local time without a zone.
    yield (
        "spark",
        [
            row | {"instant": row["instant"].replace(tzinfo=UTC)} if row.get("instant") else row
            for row in rows
        ],
    )


def main() -> int:
    os.environ |= {"TZ": "UTC", "SPARK_LOCAL_IP": "127.0.0.1", "PYSPARK_PYTHON": sys.executable}
    time.tzset()
    settings = {"spark.ui.enabled": "false", "spark.driver.bindAddress": "127.0.0.1"}
    spark = SparkSession.builder.master("local[1]").config(map=settings).getOrCreate()
    flat = [{"city": row["name"] or "none", "amount": row["id"]} for row in events()]
    outputs = {
        "parts": events(),
        "single.parquet": events(),
        "tree": [row | {"label": row["name"]} for row in events()],
        "single.csv.gz": flat,
        "single.jsonl.gz": flat,
    }
    trouble = False
    with tempfile.TemporaryDirectory() as scratch:
        write_fixtures(spark, Path(scratch))
        tests = ["cargo", "test", "--all-features", "--test", "files", "parquet::", "--", "--include-ignored"]
        subprocess.run(tests, cwd=HERE, env=os.environ | {"RDD_TEST_DESTINATION": scratch}, check=True)
        for name, expected in outputs.items():
            for peer, rows in read_with_each(spark, Path(scratch, name)):
                same = sorted(rows, key=lambda row: row.get("id") or row["amount"]) == expected
                print(f"{peer:7} reads {name:16} {'right' if same else f'WRONG: {rows}'}")
                trouble |= not same
    return int(trouble)


if __name__ == "__main__":
    sys.exit(main())
