# Every target first installs what it needs, inside this folder.
SHELL := bash
.SHELLFLAGS := -o pipefail -ec
.DELETE_ON_ERROR:
.SECONDARY:
.PHONY: demo test lint bench accuracy calibration population reproduce workflow slurm install-check clean

PYTHON ?= python3
UV := .tools/bin/uv
export PATH := $(CURDIR)/.venv/bin:$(PATH)

demo: .venv/ready
	mkdir -p build/demo
	grisk simulate --preset grs-nbc --null-variants 20000 --out build/demo/study
	grisk assoc --bfile build/demo/study.train | grisk weights --top 45 | grisk score --bfile build/demo/study.test | grisk evaluate

test: .venv/ready
	pytest -n auto

lint: .venv/ready
	ruff check .
	ruff format --check .
	mypy
	lint-imports

bench: .venv/benchmarks-ready
	python -m benchmarks.speed $(ARGS)

accuracy: .venv/benchmarks-ready
	python -m benchmarks.accuracy $(ARGS)

calibration: .venv/ready
	python -m benchmarks.calibration $(ARGS)

population: .venv/benchmarks-ready
	python -m benchmarks.population $(ARGS)

reproduce: .venv/ready
	$(MAKE) -C examples/papers OUT=$(CURDIR)/build/papers

workflow: .venv/workflow-ready
	examples/cluster/check.sh local build/workflow

slurm: .venv/workflow-ready
	examples/cluster/with-slurm.sh examples/cluster/check.sh slurm build/slurm

install-check: .venv/ready
	UV=$(CURDIR)/$(UV) tests/install.sh

clean:
	rm -rf build

$(UV):
	$(PYTHON) -m venv .tools
	.tools/bin/pip install --quiet uv

.venv/ready: pyproject.toml uv.lock | $(UV)
	$(UV) sync --quiet --frozen --inexact --compile-bytecode
	python -m compileall -q grisk_cli
	touch $@

.venv/%-ready: .venv/ready
	$(UV) sync --quiet --frozen --inexact --group $*
	touch $@
