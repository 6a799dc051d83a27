"""The Dask cluster that a sweep runs on."""

from __future__ import annotations

import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager

import dask
from distributed import Client, LocalCluster
from distributed.comm.inproc import global_manager

_UNWATCHED = {
    "distributed.scheduler.http.routes": [],
    "distributed.worker.http.routes": [],
    "distributed.worker.profile.enabled": False,
}


@contextmanager
def local_cluster(jobs: int) -> Iterator[Client]:
    """In this process: the kernels do the work, and a scheduler on a port would take orders from any local user."""
    # Or Dask would look for the address that faces the internet, and put its web servers there.
    global_manager._ip = "127.0.0.1"
    with (
        dask.config.set(_UNWATCHED),
        LocalCluster(
            n_workers=1,
            threads_per_worker=jobs,
            processes=False,
            memory_limit=0,
            dashboard_address=None,
            silence_logs=logging.CRITICAL,
        ) as cluster,
        Client(cluster) as client,
    ):
        yield client


@contextmanager
def remote_cluster(address: str) -> Iterator[Client]:
    # A scheduler that goes away gets one line from us, and would get a traceback from this.
    logging.getLogger("distributed.client").setLevel(logging.CRITICAL)
    try:
        client = Client(address)
    except (OSError, ValueError) as error:
        raise ValueError(f"cannot reach a Dask scheduler at {address}: {error}") from None
    with client:
        if not client.nthreads():
            print(f"waiting for workers to join {address}", file=sys.stderr)
        yield client
