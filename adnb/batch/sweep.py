"""`adnb run --grid`: hands the runs to Dask, and keeps each result as it comes."""

from __future__ import annotations

import sys
from collections import Counter
from collections.abc import Sequence
from concurrent.futures import CancelledError
from pathlib import Path

from distributed import Client, Future, KilledWorker, as_completed
from tqdm import tqdm

from adnb.batch.clusters import local_cluster, remote_cluster
from adnb.batch.index import Index, locked_folder
from adnb.batch.runs import Outcome, Run
from adnb.batch.worker import available_cores, run_on_worker
from adnb.incremental import ledger
from adnb.incremental.report import summary


def sweep(runs: Sequence[Run], source: Path, folder: Path, jobs: int | None, address: str | None, resume: bool) -> int:
    """Returns the exit status."""
    with locked_folder(folder):
        index = Index(folder, source, runs, resume)
        wanted = index.unfinished()
        try:
            if wanted:
                jobs = min(jobs or available_cores(), len(wanted))
                with remote_cluster(address) if address else local_cluster(jobs) as client:
                    _gather(client, {number: runs[number] for number in wanted}, index)
        except KeyboardInterrupt:
            print("adnb: interrupted; the same command with --resume finishes the sweep", file=sys.stderr)
            _conclude(index, wanted)
            raise
        _conclude(index, wanted)
    return int(bool(index.unfinished()))


def _gather(client: Client, runs: dict[int, Run], index: Index) -> None:
    # One at a time, so that they start in order.
    futures = {client.submit(run_on_worker, run, pure=False, priority=-number): number for number, run in runs.items()}
    total = len(index.rows)
    # Where there is no terminal to draw the bar on, each run gets a line.
    with tqdm(total=total, initial=total - len(runs), unit="run", disable=None, smoothing=0) as bar:
        for batch in as_completed(futures).batches():
            for future in batch:
                number = futures.pop(future)
                outcome, notebook = _result(future)
                future.release()
                index.record(number, outcome, notebook)
                ledger.note(*outcome.events)
                bar.update()
                if bar.disable or outcome.error:
                    line = f"[{total - len(futures)}/{total}] {index.rows[number]['file']} {outcome.error or 'ok'}"
                    bar.write(line, file=sys.stderr)
            index.save()


def _result(future: Future[tuple[Outcome, str]]) -> tuple[Outcome, str]:
    try:
        return future.result()
    except CancelledError as error:
        reason = str(error).partition("\n")[0]
        raise ValueError(f"the scheduler gave up the sweep, which --resume finishes: {reason}") from None
    except KilledWorker:
        return Outcome("failed", "failed: each worker that tried it died"), ""
    except Exception as error:
        return Outcome("failed", f"failed on its worker: {type(error).__name__}: {error}".partition("\n")[0]), ""


def _conclude(index: Index, attempted: Sequence[int]) -> None:
    index.save()
    counts = sorted(Counter(row["status"] for row in index.rows).items(), key=lambda pair: (pair[0] != "ok", pair[0]))
    print(f"wrote {index.path}: {', '.join(f'{count} {status}' for status, count in counts)}")
    print(summary(*(sum(index.rows[number].get(kind, 0) for number in attempted) for kind in ("compiled", "cached"))))
