# Every target makes its own environment in .venv.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
OMICSGP := $(BIN)/omicsgp
REGRESSION ?= simulated kim kostic sinha
# Room for the rounding of another CPU or BLAS.
TOLERANCE ?= 0.005

.PHONY: demo test test-slow test-floors lint paper regression reference manual
.PHONY: benchmark benchmark-stack benchmark-growth benchmark-variational benchmark-accuracy benchmark-null benchmark-wide benchmark-messy
.PHONY: benchmark-comparisons benchmark-commands benchmark-summaries benchmark-scales benchmark-views benchmark-peaks benchmark-studies benchmark-classes benchmark-survival

demo: $(VENV)/.product
	$(OMICSGP) run --dataset simulated --out results/simulated --overwrite
	$(OMICSGP) report results/simulated

test: $(VENV)/.dev
	$(BIN)/pytest -q -n auto --maxprocesses 4 --dist worksteal -m "not slow"

test-slow: $(VENV)/.dev
	$(BIN)/pytest -q -n auto --maxprocesses 4 -m slow

# The quick tests again, with each dependency at the oldest version that pyproject.toml allows.
test-floors:
	$(MAKE) test VENV=.venv-floors PINS="$$(sed -n 's/^ *"\(.*\)>=\(.*\)",$$/\1==\2/p' pyproject.toml | xargs)"

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

paper: $(VENV)/.product
	$(OMICSGP) fetch
	$(OMICSGP) run --dataset kim
	$(OMICSGP) run --dataset kostic
	$(OMICSGP) run --dataset kostic --no-groups
	$(OMICSGP) run --dataset kostic --no-groups --folds 10
	$(OMICSGP) run --dataset sinha
	$(OMICSGP) run --dataset sinha --folds 10
	$(OMICSGP) run --dataset wdbc --model gp --graph vector --sampler none --rule 0.5 \
		--inference variational --kernel matern32 --out results/wdbc-variational
	$(OMICSGP) audit --dataset sinha
	$(OMICSGP) audit --dataset kostic
	$(OMICSGP) report

manual: $(VENV)/.dev
	$(BIN)/python -m manual.api_reference
	$(BIN)/python -m manual.layouts
	$(BIN)/python -m manual.first_page

benchmark: $(VENV)/.product
	$(BIN)/python -m benchmarks.speed

benchmark-growth: $(VENV)/.product
	$(BIN)/python -m benchmarks.growth

benchmark-variational: $(VENV)/.gpytorch
	$(BIN)/python -m benchmarks.variational

benchmark-accuracy: $(VENV)/.product
	$(OMICSGP) benchmark gut mlrepo metabolomics curated --out results/classes \
		--model gp-stack,random-forest,lasso,pls --panel 10
	$(OMICSGP) benchmark regression --out results/numbers \
		--model gp-stack,random-forest,elastic-net,pls --panel 10
	$(BIN)/python -m benchmarks.structure
	$(BIN)/python -m benchmarks.pathways
	$(BIN)/python -m benchmarks.real_verdicts

# EARLIER may name an earlier release's omicsgp command, to compare whole runs.
benchmark-stack: $(VENV)/.product
	$(BIN)/python -m benchmarks.stack_speed $(EARLIER)

benchmark-commands: $(VENV)/.product
	$(BIN)/python -m benchmarks.commands $(EARLIER)

benchmark-null: $(VENV)/.product
	$(BIN)/python -m benchmarks.null_study
	$(BIN)/python -m benchmarks.traps
	$(BIN)/python -m benchmarks.null_numbers

benchmark-summaries: $(VENV)/.product
	$(BIN)/python -m benchmarks.summaries

benchmark-comparisons: $(VENV)/.product
	$(BIN)/python -m benchmarks.comparisons

benchmark-views: $(VENV)/.product
	$(BIN)/python -m benchmarks.views

benchmark-scales: $(VENV)/.product
	$(BIN)/python -m benchmarks.scales

benchmark-peaks: $(VENV)/.product
	$(BIN)/python -m benchmarks.peaks

benchmark-studies: $(VENV)/.product
	$(BIN)/python -m benchmarks.studies

benchmark-classes: $(VENV)/.product
	$(BIN)/python -m benchmarks.classes

# OMICSGP_SURVIVAL names the folder of tasks that benchmarks/survival_peers.py describes.
benchmark-survival: $(VENV)/.oracles
	$(BIN)/python -m benchmarks.survival_peers
	$(BIN)/python -m benchmarks.survival_null

benchmark-wide: $(VENV)/.product
	$(BIN)/python -m benchmarks.wide_table
	$(BIN)/python -m benchmarks.expression

benchmark-messy: $(VENV)/.product
	$(BIN)/python -m benchmarks.messy_tables

regression: $(addprefix check-,$(REGRESSION))
reference: $(addprefix record-,$(REGRESSION))

rerun-%: $(VENV)/.product
	$(OMICSGP) run --dataset $* --out build/regression/$* --overwrite > /dev/null

check-%: rerun-%
	$(OMICSGP) check build/regression/$* --against benchmarks/reference/$*.csv --tolerance $(TOLERANCE)

record-%: rerun-%
	cp build/regression/$*/summary.csv benchmarks/reference/$*.csv

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.product: pyproject.toml | $(BIN)/python
	$(BIN)/pip install -q -e .
	touch $@

$(VENV)/.dev: pyproject.toml | $(BIN)/python
	$(BIN)/pip install -q -e '.[dev]' $(or $(PINS),-e '.[oracles]')
	touch $@ $(VENV)/.product

$(VENV)/.gpytorch: $(VENV)/.product
	$(BIN)/pip install -q gpytorch
	touch $@

$(VENV)/.oracles: $(VENV)/.product
	$(BIN)/pip install -q -e '.[oracles]'
	touch $@
