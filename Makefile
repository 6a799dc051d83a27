# Each of the three commands makes its own virtual environment. Paths stay relative, so the checkout's may hold spaces.

PYTHON ?= python3
BENCHMARKS ?= gradients second_order algebra checkpointing waits compile_time batch
BENCH_FLAGS ?=

DEMO := 01-first-gradient
# The install builds the C extension, so a change to its source installs again.
INSTALL_INPUTS := pyproject.toml setup.py adnb/runtime/abi.h $(wildcard adnb/runtime/native/*.c adnb/runtime/native/*.h) \
	adnb/runtime/native/extension.py

# Use this checkout and each environment's own kernel, whatever the user has set up.
unexport PYTHONPATH
export JUPYTER_PREFER_ENV_PATH := 1

.PHONY: demo test bench

demo: .venv-demo/installed
	.venv-demo/bin/python -m nbconvert --log-level WARN --execute --to notebook --output-dir out notebooks/$(DEMO).ipynb
	.venv-demo/bin/python -m nbconvert --log-level ERROR --to html out/$(DEMO).ipynb
	@.venv-demo/bin/python notebooks/summarise.py out/$(DEMO).ipynb
	@echo "The notebook, with its plot, is in out/$(DEMO).html and out/$(DEMO).ipynb."

test: .venv/installed
	.venv/bin/ruff check
	.venv/bin/ruff format --check
	.venv/bin/mypy
	.venv/bin/lint-imports
	.venv/bin/python -m pytest -n 2
	cache=$$(mktemp -d) && trap 'rm -rf "$$cache"' EXIT && \
		ADNB_CACHE_DIR="$$cache" .venv/bin/python -m pytest --nbval --nbval-current-env notebooks

bench: .venv-bench/installed
	@for name in $(BENCHMARKS); do .venv-bench/bin/python -m benchmarks.$$name $(BENCH_FLAGS) || exit; done

.venv-demo/installed: EXTRA := demo
.venv/installed: EXTRA := test
.venv-bench/installed: EXTRA := bench

%/installed: $(INSTALL_INPUTS)
	$(PYTHON) -m venv $*
	$*/bin/python -m pip install --quiet --disable-pip-version-check -e ".[$(EXTRA)]"
	touch $@
