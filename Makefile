PYTHON ?= python3
BIN = .venv/bin
UV = .uv/bin/uv
# Idle BLAS threads would spin.
PYTEST = OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -q --dist loadgroup

.PHONY: demo test test-all lint install pins

demo: install
	$(BIN)/sona demo
	@echo "To put sona on your PATH first: source $(BIN)/activate"

test: install
	$(PYTEST) -n auto --maxprocesses 4 -m 'not slow and not real_data'

# One more worker than two cores, because the tests of daemons mostly wait.
test-all: install
	$(PYTEST) -n 3

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

install: .venv/installed

$(UV):
	$(PYTHON) -m venv .uv
	.uv/bin/python -m pip install --quiet uv

# uv finds the Python that .python-version names, and downloads it if the machine has none.
.venv/pyvenv.cfg: .python-version | $(UV)
	$(UV) venv --quiet --clear --seed .venv

# Without bytecode, every import would be two or three times slower.
.venv/installed: .venv/pyvenv.cfg pyproject.toml constraints.txt | $(UV)
	$(UV) pip install --python $(BIN)/python --compile-bytecode -c constraints.txt -e '.[dev,dask]'
	$(BIN)/python -m compileall -q sona_assets
	touch $@

pins: | $(UV)
	$(UV) pip compile pyproject.toml --quiet --universal --upgrade \
		--extra dev --extra dask --extra benchmarks \
		--no-header --no-annotate -o constraints.txt
