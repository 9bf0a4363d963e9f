PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.installed
PEERS := .peers/.installed

.PHONY: demo test lint bench

demo: $(READY)
	$(BIN)/offing demo --out demo

test: $(READY)
	$(BIN)/pytest

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: $(READY) $(PEERS)
	$(BIN)/python -m bench.accuracy
	$(BIN)/python -m bench.speed .peers/bin/python
	$(BIN)/python -m bench.cens .peers/bin/python
	$(BIN)/python -m bench.luzon

$(READY): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@

$(PEERS): bench/peers/requirements.txt
	$(PYTHON) -m venv .peers
	.peers/bin/python -m pip install --quiet --requirement $<
	touch $@
