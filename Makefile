PYTHON ?= python3
BIN := .venv/bin
INSTALLER ?= $(BIN)/pip install --disable-pip-version-check

.PHONY: run test lint bench pins wheelhouse compiled

run: .venv/product compiled
	$(BIN)/luncosim-tui $(TARGET)

test: .venv/tools compiled
	$(BIN)/pytest --quiet --numprocesses auto --dist loadfile --no-loadscope-reorder

lint: .venv/tools
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --strict
	$(BIN)/lint-imports

# LUNCOSIM=its/assets and RHAI='runner script...' add the figures whose inputs the project does not ship.
bench: .venv/tools compiled
	$(BIN)/python benchmarks/tick.py
	$(BIN)/python benchmarks/touch.py
	$(BIN)/python benchmarks/night.py
	$(BIN)/python benchmarks/polar_traverse.py
	$(BIN)/python benchmarks/following.py
	$(BIN)/python benchmarks/terrain.py
	$(BIN)/python benchmarks/table_reading.py
	$(BIN)/python benchmarks/logs.py
	$(BIN)/python benchmarks/requirement_files.py
	$(BIN)/python benchmarks/searches.py
	$(if $(BASILISK),$(BIN)/python benchmarks/orbiter.py $(BASILISK))
	$(BIN)/python benchmarks/copies.py
	$(BIN)/python benchmarks/programs.py
	$(BIN)/python -m benchmarks.ring
	$(BIN)/python benchmarks/sysml_load.py
	$(BIN)/python benchmarks/recording.py
	$(BIN)/python benchmarks/streaming.py
	$(BIN)/python benchmarks/study.py
	$(BIN)/python benchmarks/verify.py
	$(BIN)/python benchmarks/alarms.py
	$(BIN)/python benchmarks/plots.py
	$(BIN)/python benchmarks/seek.py
	$(BIN)/python benchmarks/strides.py
	$(BIN)/python benchmarks/going_back.py
	$(BIN)/python -m benchmarks.graph
	$(BIN)/python benchmarks/console.py
	$(BIN)/python benchmarks/field.py
	$(BIN)/python benchmarks/help.py
	$(BIN)/python benchmarks/views.py
	$(BIN)/python benchmarks/commands.py
	$(if $(LUNCOSIM),$(BIN)/python benchmarks/scene.py $(LUNCOSIM)/scenes/luncosim/lander_ops.usda --library $(LUNCOSIM))
	$(if $(RHAI),$(BIN)/python benchmarks/rhai_speed.py $(RHAI))

# Where Python is told to write no bytecode, each background process would otherwise compile the sources again.
compiled: | $(BIN)/pip
	@$(BIN)/python -m compileall -q luncosim_tui runtime sysml

# For another Linux machine, give its ARCH=x86_64 or PYTHON_VERSION=3.13. EXTRAS=mcp,fmi adds those.
PLATFORMS = manylinux2014 $(addprefix manylinux_2_,$(shell seq 17 28))
FOR = $(if $(ARCH),$(PLATFORMS:%=--platform %_$(ARCH))) $(PYTHON_VERSION:%=--python-version %)
wheelhouse: | $(BIN)/pip
	rm -rf wheelhouse
	$(BIN)/pip wheel --quiet --disable-pip-version-check --no-deps --wheel-dir wheelhouse .
	$(BIN)/pip download --quiet --disable-pip-version-check --only-binary :all: --constraint constraints.txt $(FOR) \
		--dest wheelhouse "$$(echo wheelhouse/*.whl)$(if $(EXTRAS),[$(EXTRAS)])"
	@echo 'With no network: python3 -m venv env && env/bin/pip install --no-index --find-links wheelhouse luncosim-tui'

pins: .venv/tools
	{ head -n 1 constraints.txt; $(BIN)/pip freeze --exclude-editable; } > .venv/pins && mv .venv/pins constraints.txt

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Python 3.11 or later is needed; try: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv

.venv/product: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALLER) --quiet --constraint constraints.txt --editable .
	@touch $@

.venv/tools: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALLER) --quiet --constraint constraints.txt --editable '.[dev]'
	@touch $@ .venv/product
