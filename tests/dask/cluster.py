"""A Dask cluster on 127.0.0.1 that lasts until its standard input ends.

    cluster.py FOLDER [CERTIFICATE KEY]

It prints the scheduler's address. Each line of input is a JSON object that adds a worker, whose
process id it prints. Forking saves each process the time to import Dask.
"""

import asyncio
import json
import logging
import os
import signal
import sys
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import Any

import dask
import psutil  # type: ignore[import-untyped]
from distributed import Scheduler, Security, Worker

LOOPBACK = "127.0.0.1"
# Left to itself, Dask listens on every interface, and so does the HTTP server of each process.
ADDRESSES: dict[str, Any] = {"host": LOOPBACK, "port": 0, "dashboard_address": f"{LOOPBACK}:0"}


def fork(make: Callable[[], Scheduler | Worker], started: list[int]) -> str:
    """Run a server in a new process, and return its address once it listens."""
    reading, writing = os.pipe()

    async def serve() -> None:
        async with make() as server:
            sockets = psutil.Process().net_connections("tcp")
            assert {it.laddr.ip for it in sockets if it.status == psutil.CONN_LISTEN} == {LOOPBACK}
            os.write(writing, f"{server.address}\n".encode())
            await server.finished()

    if (pid := os.fork()) == 0:
        try:
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            asyncio.run(serve())
        except BaseException:  # noqa: BLE001
            traceback.print_exc()
        os._exit(0)
    started.append(pid)
    os.close(writing)
    with os.fdopen(reading) as pipe:
        return pipe.readline().strip() or sys.exit("a Dask process did not start")


def main(folder: str, *pem: str) -> None:
    logging.disable(logging.WARNING)
    dask.config.set({"distributed.worker.profile.enabled": False})
    roles = ["scheduler", "worker", "client"] if pem else []
    files = {f"tls_{role}_{kind}": path for role in roles for kind, path in zip(["cert", "key"], pem)}
    security = Security(require_encryption=True, tls_ca_file=pem[0], **files) if pem else Security()
    common = {**ADDRESSES, "security": security, "protocol": "tls" if pem else "tcp", "dashboard": False}
    started: list[int] = []

    def worker(options: dict[str, Any]) -> Worker:
        os.environ.update(options.pop("env", {}))
        scratch = str(Path(folder, f"worker-{len(started)}"))
        options = {"nthreads": 1, "memory_limit": "4GiB", "local_directory": scratch, **options}
        return Worker(address, **common, **options)

    try:
        address = fork(lambda: Scheduler(**common, local_directory=folder), started)
        print(address, flush=True)
        for line in sys.stdin:
            fork(lambda: worker(json.loads(line)), started)  # noqa: B023
            print(started[-1], flush=True)
    finally:
        for pid in reversed(started):
            os.kill(pid, signal.SIGKILL)
            os.waitpid(pid, 0)


if __name__ == "__main__":
    main(*sys.argv[1:])
