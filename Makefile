PYTHON ?= python3
export PATH := $(CURDIR)/.venv/bin:$(PATH)
# torch is installed first and pinned, so that pip keeps a CPU build where it finds one.
export TORCH := torch==2.13.0

.PHONY: demo lab test lint sync export figures docs install-check

demo: .venv/.runtime
	.venv/bin/python -m driftnb

.venv/.runtime: settings.ini pyproject.toml
	$(PYTHON) -m venv .venv
	.venv/bin/pip install --quiet '$(TORCH)'
	.venv/bin/pip install --quiet --editable .
	touch $@

.venv/.dev: .venv/.runtime
	.venv/bin/pip install --quiet --editable '.[dev,matlab,sigmf,dask]'
	touch $@

lab: .venv/.dev
	.venv/bin/jupyter lab nbs/index.ipynb --ServerApp.root_dir=.

test: lint sync
	OMP_NUM_THREADS=1 .venv/bin/pytest --quiet --numprocesses 2 --dist worksteal

lint: .venv/.dev
	.venv/bin/ruff check .
	.venv/bin/ruff format --check --quiet .
	.venv/bin/ruff check --isolated --select F driftnb
	.venv/bin/mypy

EXPORT := python -m tools.clean && nbdev-clean < /dev/null && nbdev-export && python -m tools.readme

export: .venv/.dev
	find driftnb -name '*.py' -delete
	$(EXPORT)

# Export afresh in a scratch copy, so that the check never rewrites work in progress.
sync: .venv/.dev
	@copy=$$(mktemp -d) && trap 'rm -rf "$$copy"' EXIT && cp -RP nbs tools pyproject.toml _quarto.yml "$$copy" && \
	(cd "$$copy" && $(EXPORT)) && \
	for path in driftnb nbs README.md index_files; do \
		diff -rq -x __pycache__ -x py.typed -x .ipynb_checkpoints $$path "$$copy/$$path" || \
		{ echo "$$path is out of step with the notebooks: run 'make export'." >&2; exit 1; }; \
	done

# Every notebook by default, or: make figures NOTEBOOKS=nbs/index.ipynb
figures: export
	.venv/bin/python -m tools.figures $(NOTEBOOKS)
	$(EXPORT)

docs: .venv/.dev
	@command -v quarto > /dev/null || { echo "The site needs Quarto on the PATH. Install it with" \
		"'conda install -c conda-forge quarto' (or mamba or micromamba), or from quarto.org." >&2; exit 1; }
	.venv/bin/python -m tools.site
	.venv/bin/python -m tools.links _docs
	@echo "Read it with: python3 -m http.server --bind 127.0.0.1 --directory _docs"

install-check: .venv/.dev
	tools/install-check
