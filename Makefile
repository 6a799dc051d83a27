# Each command makes its own virtual environment. Paths stay relative, so the checkout's may hold spaces.

PYTHON ?= python3
BENCHMARKS ?= gradients modules library second_order batching odes algebra sparse_solves sparse_derivatives checkpointing waits compile_time passes batch
BENCH_FLAGS ?=
PLATFORMS ?=

DEMO := 01-first-gradient
# The install builds the C extension, so a change to its source installs again.
INSTALL_INPUTS := pyproject.toml setup.py adnb/runtime/abi.h $(wildcard adnb/runtime/native/*.c adnb/runtime/native/*.h) \
	adnb/runtime/native/extension.py

# Use this checkout and each environment's own kernel, whatever the user has set up.
unexport PYTHONPATH
export JUPYTER_PREFER_ENV_PATH := 1
# Without bytecode, each of the many processes that the tests start would compile adnb's source again.
unexport PYTHONDONTWRITEBYTECODE

EMPTY_CACHE = scratch=$$(mktemp -d) && trap 'rm -rf "$$scratch"' EXIT && export ADNB_CACHE_DIR="$$scratch/cache"
NBVAL = .venv/bin/python -m pytest notebooks -q -n 2 --dist loadfile --nbval --nbval-current-env --nbval-sanitize-with
REWRITE = .venv/bin/python -m nbconvert --log-level WARN --inplace

.PHONY: demo test test-notebooks test-platforms notebooks bench

demo: .venv-demo/installed
	.venv-demo/bin/python -m nbconvert --log-level WARN --execute --to notebook --output-dir out notebooks/$(DEMO).ipynb
	.venv-demo/bin/python -m nbconvert --log-level ERROR --to html --HighlightMagicsPreprocessor.languages %%loma=python out/$(DEMO).ipynb
	@.venv-demo/bin/python notebooks/summarise.py out/$(DEMO).ipynb
	@echo "The notebook, with its plot, is in out/$(DEMO).html and out/$(DEMO).ipynb."

test: .venv/installed
	.venv/bin/ruff check
	.venv/bin/ruff format --check
	.venv/bin/mypy
	.venv/bin/lint-imports
	.venv/bin/python -m pytest -n 2 --dist worksteal
	$(MAKE) test-notebooks

# On an empty cache; again on the warm one, with one thread; and once more as batch jobs that may not compile.
test-notebooks: .venv/installed
	$(EMPTY_CACHE) && $(NBVAL) notebooks/sanitize.cfg && \
		cat notebooks/sanitize.cfg notebooks/sanitize-warm.cfg > "$$scratch/warm.cfg" && \
		export OMP_NUM_THREADS=1 && $(NBVAL) "$$scratch/warm.cfg" && \
		ls notebooks/*.ipynb | xargs -n 1 -P 2 .venv/bin/python -m adnb run --require-cached -o "$$scratch"

# Not part of CI. It needs micromamba and several gigabytes. PLATFORMS picks some of those in tests/platforms/__main__.py.
test-platforms:
	$(PYTHON) -m tests.platforms $(PLATFORMS)

# Renews the stored outputs, after a change to a tutorial or to what the compiler shows.
notebooks: .venv/installed
	$(EMPTY_CACHE) && $(REWRITE) --execute --ExecutePreprocessor.record_timing=False notebooks/*.ipynb
	$(REWRITE) --coalesce-streams notebooks/*.ipynb

bench: .venv-bench/installed
	@for name in $(BENCHMARKS); do .venv-bench/bin/python -m benchmarks.$$name $(BENCH_FLAGS) || exit; done

.venv-demo/installed: EXTRA := demo
.venv/installed: EXTRA := test
.venv-bench/installed: EXTRA := bench

%/installed: $(INSTALL_INPUTS)
	$(PYTHON) -m venv $*
	$*/bin/python -m pip install --quiet --disable-pip-version-check -e ".[$(EXTRA)]"
	touch $@
