PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

CORPUS ?= ../shared/corpus
EVALUATE = $(BIN)/xlindy evaluate $(CORPUS) --fold-models build/folds
BUSINESS = --pool business=deco,venron,veuses,tasi

.PHONY: demo setup quick test lint lint-js typecheck accuracy

demo: export XLINDY_FEEDS = examples/feeds
demo: setup
	$(BIN)/xlindy ingest examples/drop examples/sales/first
	$(BIN)/xlindy ingest examples/sales/later --fail-on never
	$(BIN)/xlindy feeds sales
	$(BIN)/xlindy sql "SELECT _period, sum(revenue) AS revenue FROM feeds.sales GROUP BY 1 ORDER BY 1"

setup: $(VENV)/installed

$(VENV)/installed: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet uv
	$(BIN)/uv pip install --quiet --python $(BIN)/python --compile-bytecode --editable ".[dev]"
	$(BIN)/python -m compileall -q xlindy_dagster assets resources
	touch $@

quick: setup
	$(BIN)/pytest -n 2 --dist worksteal -q -m "not slow" tests/text tests/stages/cells tests/stages/tuples tests/test_settings.py \
		--ignore tests/stages/cells/test_libreoffice.py

test: setup
	OMP_NUM_THREADS=1 $(BIN)/pytest -n 3 --dist worksteal -ra

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .

lint-js:
	npm ci --silent --no-audit --no-fund
	npx --no -- biome lint --error-on-warnings
	npx --no -- tsc

# mypy and import-linter cannot follow the mapping of assets/ and resources/ into the package, so they get the tree as installed.
typecheck: setup
	rm -rf build/typed && mkdir -p build/typed
	cp -r xlindy_dagster build/typed/ && cp -r assets resources build/typed/xlindy_dagster/
	cp -r benchmarks build/typed/
	cd build/typed && $(abspath $(BIN))/lint-imports --no-cache --no-logo ../../pyproject.toml
	$(BIN)/mypy --strict build/typed/xlindy_dagster build/typed/benchmarks

accuracy: setup
	$(EVALUATE) --cross-validate $(BUSINESS) --detector learned --detector rac --detector genetic --detector tirs
	for only in "--seed 1" "--seed 2" "--fold 3 --fold 4"; do \
		$(EVALUATE) --cross-validate $(BUSINESS) --measure tables $$only || exit; done
	$(EVALUATE) --leave-out-publisher statsheets --measure tables
	$(EVALUATE) --cross-validate --measure roles --measure tables --reviser patterns
	$(EVALUATE) --cross-validate --measure roles --measure tables --reviser regions
