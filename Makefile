# Each target installs what it needs into .venv first. docs/contributing.md lists them.
PYTHON ?= python3
FOLDER ?= notebooks
RUN = .venv/bin/python -m
export PATH := $(CURDIR)/.venv/bin:$(PATH)
export OMP_NUM_THREADS = 1
export OPENBLAS_NUM_THREADS = 1

.PHONY: lab test check refresh bench site pdf course test-browser test-install test-course test-check test-editions

lab: .venv/has-book
	$(RUN) sigbook book "$(FOLDER)"

test: .venv/has-test
	$(RUN) ruff check
	$(RUN) mypy
	$(RUN) pytest -q -n 2

check: NOTEBOOKS ?= $(wildcard notebooks/*.ipynb)
check: .venv/has-test
	$(RUN) pytest -q -n 2 --tb=short $(addprefix --chapter=,$(NOTEBOOKS)) $(NOTEBOOKS) tests/book
	$(RUN) ruff check $(NOTEBOOKS)

refresh: .venv/has-test
	$(RUN) tools.refresh $(NOTEBOOKS)

bench: .venv/has-bench
	$(RUN) benchmarks $(PARTS) $(if $(SCREEN),--screen "$(SCREEN)")

site pdf: .venv/has-book
	$(RUN) tools.publish $@

course: .venv/has-course
	$(RUN) tools.course $(if $(PRIVATE),--private "$(PRIVATE)")

test-editions: site pdf
test-browser test-install test-course test-check test-editions: test-%: .venv/has-whole
	$(RUN) pytest -q tests/whole/test_$*.py

.venv/pyvenv.cfg:
	$(PYTHON) -c "import sys; sys.exit(0 if sys.version_info >= (3, 11) else 'sigbook needs Python 3.11 or later.')"
	$(PYTHON) -m venv .venv

.venv/has-%: pyproject.toml | .venv/pyvenv.cfg
	$(RUN) pip install --quiet --disable-pip-version-check --editable ".[$*]"
	touch $@
