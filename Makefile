PYTHON ?= python3
JOBS ?= $(shell getconf _NPROCESSORS_ONLN)
PORT ?= 8000
BIN := .venv/bin
BOOK := $(BIN)/python -m book.tools
ENV := .venv/installed

.PHONY: book test lint chapters browser pyodide serve validate benchmark data figure lab pdf lock clean help

book: chapters  ## run every chapter, and build the site in _build/html
	$(BOOK) html

test: lint browser pyodide book  ## lint, build the book, and run the tests
	OPENBLAS_NUM_THREADS=1 $(BIN)/pytest --numprocesses $(JOBS) --dist loadfile --durations 10

lint: $(ENV)  ## ruff and mypy
	$(BIN)/ruff check ewnn book/tools tests
	$(BIN)/ruff format --check ewnn book/tools tests
	$(BIN)/mypy --explicit-package-bases ewnn book/tools

chapters: $(ENV)  ## run every chapter into _build/notebooks
	$(BOOK) run --jobs $(JOBS)

browser: $(ENV)  ## find or install Chromium
	$(BOOK).browser

pyodide: $(ENV)  ## fetch the copy of Pyodide that the tests use
	$(BOOK) pyodide

serve: pyodide  ## serve the site with that copy, so that its cells run offline
	test -f _build/html/data.zip || $(MAKE) book
	$(BOOK) serve --port $(PORT)

validate: browser pyodide book  ## the slow statistical checks
	OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -m validate --numprocesses $(JOBS)

benchmark: browser pyodide book  ## speed and memory against their baselines; run it on an idle machine
	OPENBLAS_NUM_THREADS=1 $(BIN)/pytest tests/benchmarks/*.py

data: $(ENV)  ## compute whichever stored runs are missing from book/data
	for file in book/data/*.toml; do $(BIN)/ewnn run "$$file" --out "$${file%.toml}" --jobs $(JOBS) || exit; done

figure: chapters  ## redraw the README's figure
	$(BOOK) figure fig-search-figure1 book/figure.png

lab: $(ENV)  ## open your own copies of the chapters, in notebooks/, in JupyterLab
	test -f _build/html/data.zip || $(MAKE) book
	$(BOOK) copy notebooks
	$(BIN)/jupyter lab --LabApp.app_settings_dir="$(CURDIR)/book/tools/lab" notebooks/index.ipynb

pdf: chapters  ## build _build/latex/ewnn.pdf (needs XeLaTeX)
	$(BOOK) pdf

lock:  ## pin the newest versions that pyproject.toml allows
	$(PYTHON) -m venv --clear _build/lock
	_build/lock/bin/pip install --quiet --upgrade setuptools --editable ".[cluster,book,test]"
	{ head -1 requirements.txt; _build/lock/bin/pip freeze --all --exclude-editable --exclude pip; echo "-e ."; } > _build/pins
	mv _build/pins requirements.txt

clean:  ## remove _build
	rm -rf _build

help:  ## list these targets
	@sed -n 's/^\([a-z]*\):.*## /\1	/p' Makefile | expand -t 12

$(ENV): requirements.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "ewnn needs Python 3.11 or later: make PYTHON=...")'
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --requirement requirements.txt
	touch $@
