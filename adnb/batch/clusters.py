"""The Dask cluster that a sweep runs on."""

from __future__ import annotations

import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from tempfile import TemporaryDirectory

import dask
from distributed import Client, Scheduler, SpecCluster, Worker
from distributed.comm.inproc import global_manager

_NO_MONITORING = {
    "distributed.scheduler.http.routes": [],
    "distributed.worker.http.routes": [],
    "distributed.worker.profile.enabled": False,
}
# Each node starts a web server, even with nothing to serve. `LocalCluster` would put them on every interface.
_IN_PROCESS_ONLY = {"protocol": "inproc", "dashboard": False, "dashboard_address": "127.0.0.1:0"}


@contextmanager
def local_cluster(jobs: int) -> Iterator[Client]:
    """A cluster inside this process, since a scheduler on a port would run tasks for any local user."""
    # Dask uses this address only as a label, but has no setting for it, and would find one by looking up the route to
    # the internet.
    global_manager._ip = "127.0.0.1"
    scheduler = {"cls": Scheduler, "options": _IN_PROCESS_ONLY}
    worker = {"cls": Worker, "options": _IN_PROCESS_ONLY | {"nthreads": jobs, "memory_limit": 0}}
    with (
        TemporaryDirectory(prefix="adnb-") as scratch,
        dask.config.set(_NO_MONITORING, temporary_directory=scratch),
        SpecCluster({"local": worker}, scheduler, silence_logs=logging.CRITICAL) as cluster,
        Client(cluster) as client,
    ):
        yield client


@contextmanager
def remote_cluster(address: str) -> Iterator[Client]:
    # We report a lost scheduler in one line. This logger would add a traceback.
    logging.getLogger("distributed.client").setLevel(logging.CRITICAL)
    try:
        client = Client(address)
    except (OSError, ValueError) as error:
        raise ValueError(f"cannot reach a Dask scheduler at {address}: {error}") from None
    with client:
        if not client.nthreads():
            print(f"waiting for workers to join {address}", file=sys.stderr)
        yield client
