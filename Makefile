PYTHON ?= python3
export PATH := $(CURDIR)/.venv/bin:$(PATH)

.PHONY: demo test lint sync export lab

# torch comes first and pinned, so that pip keeps a CPU build where it finds one.
.venv/.runtime: settings.ini pyproject.toml
	$(PYTHON) -m venv .venv
	.venv/bin/pip install --quiet torch==2.13.0
	.venv/bin/pip install --quiet --editable .
	touch $@

.venv/.dev: .venv/.runtime
	.venv/bin/pip install --quiet --editable '.[dev,matlab,sigmf,dask]'
	touch $@

demo: .venv/.runtime
	.venv/bin/python -m driftnb

test: lint sync
	.venv/bin/pytest --quiet --numprocesses 2

lint: .venv/.dev
	.venv/bin/ruff check .
	.venv/bin/ruff format --check --quiet .
	.venv/bin/ruff check --isolated --select F driftnb
	.venv/bin/mypy

export: .venv/.dev
	find driftnb -name '*.py' -delete
	.venv/bin/nbdev-clean
	.venv/bin/nbdev-export

# Export afresh in a scratch copy, so that the check never rewrites work in progress.
sync: .venv/.dev
	copy=$$(mktemp -d) && trap 'rm -rf $$copy' EXIT && cp -R nbs pyproject.toml _quarto.yml $$copy && \
	(cd $$copy && nbdev-clean && nbdev-export) && \
	diff -r -x __pycache__ -x py.typed driftnb $$copy/driftnb && diff -r -x .ipynb_checkpoints nbs $$copy/nbs

lab: .venv/.dev
	.venv/bin/jupyter lab nbs/index.ipynb
