PYTHON ?= python3
PIP_OPTIONS ?=
BIN := .venv/bin
READY := .venv/.installed
PEERS := .peers/.installed
EDDY_PEER := .peers/eddies/.installed

.PHONY: demo test test-all docs lint bench bench-quick

demo: $(READY)
	$(BIN)/offing demo --out demo

test: $(READY)
	$(BIN)/pytest --numprocesses 2 --dist loadfile -m 'not slow'

test-all: $(READY)
	$(BIN)/pytest --numprocesses 2 --dist loadfile

# The manual as a site: open site/index.html. Any warning, such as a broken link, fails the build.
docs: $(READY)
	rm -rf site
	$(BIN)/sphinx-build --quiet --fail-on-warning docs site

lint: $(READY) docs
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: $(READY) $(PEERS) $(EDDY_PEER)
	-$(BIN)/python -m bench.accuracy
	-$(BIN)/python -m bench.lengths
	$(BIN)/python -m bench.weather
	$(BIN)/python -m bench.sensors
	$(BIN)/python -m bench.guidance
	$(BIN)/python -m bench.outlooks
	$(BIN)/python -m bench.tracking .peers/bin/python
	$(BIN)/python -m bench.speed .peers/bin/python
	$(BIN)/python -m bench.release .peers/bin/python
	$(BIN)/python -m bench.service
	$(BIN)/python -m bench.cens .peers/bin/python
	$(BIN)/python -m bench.cens_shortcuts
	$(BIN)/python -m bench.luzon
	$(BIN)/python -m bench.convnet
	$(BIN)/python -m bench.reading 15000
	$(BIN)/python -m bench.features .peers/bin/python .peers/eddies/bin/python
	$(BIN)/python -m bench.cluster
	$(BIN)/python -m bench.scale
	$(BIN)/python -m bench.release .peers/bin/python basin ocean

bench-quick: $(READY)
	$(BIN)/python -m bench.scale --quick

$(READY): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet $(PIP_OPTIONS) --constraint constraints.txt --editable '.[dev]'
	touch $@

$(PEERS): bench/peers/requirements.txt
	$(PYTHON) -m venv .peers
	.peers/bin/python -m pip install --quiet --requirement $<
	touch $@

# py-eddy-tracker needs an old NumPy and matplotlib, which conda-forge still builds.
$(EDDY_PEER): | $(PEERS)
	micromamba create --yes --quiet --prefix $(CURDIR)/$(@D) --channel conda-forge python=3.10 \
		'numpy<1.23' numba=0.56.4 'matplotlib-base<3.8' 'zarr<3' 'pint<0.24' 'setuptools<70' \
		polygon3 netcdf4 opencv pyyaml requests scipy pip
	$(@D)/bin/python -m pip install --quiet --no-deps pyEddyTracker==3.6.1
	touch $@
