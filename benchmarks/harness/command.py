"""The options and the surroundings that all benchmarks share."""

import os
from argparse import ArgumentParser
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory


def parser(description: str | None, names: Collection[str] | None) -> ArgumentParser:
    """Without `names`, the caller checks `--only`."""
    options = ArgumentParser(description=description)
    options.add_argument("--quick", action="store_true", help="check that it runs and agrees; the figures are rough")
    options.add_argument("--only", nargs="+", action="extend", choices=names, help="run these alone")
    return options


@contextmanager
def fresh_cache() -> Iterator[Path]:
    """A temporary folder, which holds the adnb cache of this process and of those that it starts."""
    # These hold BLAS to an older CPU, which would be unfair to a peer that uses it.
    for name in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):
        os.environ.pop(name, None)
    # An installed package has its bytecode, so a checkout must be allowed to keep its own.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    with TemporaryDirectory(prefix="adnb-benchmark-") as folder:
        os.environ["ADNB_CACHE_DIR"] = str(Path(folder, "adnb"))
        yield Path(folder)
