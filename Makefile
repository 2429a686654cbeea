PYTHON ?= python3
UV ?= uv
BIN := .venv/bin
PLACEHOLDER := your-org/control-plane@0000000000000000000000000000000000000000

.PHONY: demo test unit lint coverage docs workflows lock bench bench-action tools

demo: .venv/.base
	@$(BIN)/control-plane plan --rules therock fixtures/pr-build-jax.json

test: unit
	tests/e2e/run -q

# Everything but the end-to-end tests.
unit: .venv/.test
	@$(BIN)/python -m compileall -q control_plane
	$(BIN)/pytest -q -n auto --dist worksteal --ignore tests/e2e

coverage: .venv/.dev
	$(BIN)/pytest -q -n auto --ignore tests/e2e --cov control_plane --cov-report term-missing:skip-covered

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/control-plane workflow --rules ./.github/ci-rules --check

docs: .venv/.base
	$(BIN)/python docs/generate.py

# Writes every generated workflow again. The starter's is what `init` writes in an empty folder.
workflows: .venv/.base
	$(BIN)/control-plane workflow --rules ./.github/ci-rules --output .github/workflows/ci.yml
	$(BIN)/control-plane workflow --rules ./examples/ci-rules --output examples/ci.yml
	new=$$(mktemp -d) && (cd "$$new" && $(abspath $(BIN))/control-plane init --action $(PLACEHOLDER) >/dev/null) \
	  && cp "$$new/.github/workflows/ci.yml" rules/starter/workflows/ci.yml && rm -r "$$new"

# The versions and hashes that the Action installs. It takes uv. ARGS=--upgrade moves every pin.
lock:
	$(UV) pip compile pyproject.toml -q -o action/requirements.txt --universal --python-version 3.11 \
	  --generate-hashes --no-header --annotation-style line $(ARGS)

bench: .venv/.base
	$(BIN)/python benchmarks/bench.py $(ARGS)

bench-action:
	$(PYTHON) benchmarks/cold_start.py $(ARGS)

# What the end-to-end tests need besides Python. It takes micromamba, Node and npm.
tools: .venv/.dev .tools/conda .tools/api.github.com.json .tools/github-actions.cjs .tools/wheels

.tools/conda:
	micromamba create -y -q -p $(abspath $@) -c conda-forge act actionlint shellcheck minio-server

.tools/api.github.com.json:
	mkdir -p .tools
	cd .tools && tar -xzf "$$(npm pack --silent @octokit/openapi@24)" --strip-components=2 package/generated/$(@F)
	rm .tools/*.tgz

# GitHub's own workflow parser and expression evaluator. Node cannot load them until they are bundled.
.tools/github-actions.cjs:
	npm install --silent --prefix .tools/npm @actions/workflow-parser@0.3.61 @actions/expressions@0.3.61 esbuild@0.28
	echo 'export * from "@actions/workflow-parser"; export * from "@actions/expressions";' \
	  | (cd .tools/npm && node_modules/.bin/esbuild --bundle --platform=node --log-level=warning --outfile=../$(@F))
	rm -r .tools/npm

# The Action installs these inside a namespace that has no network.
.tools/wheels: action/requirements.txt | .venv/.dev
	$(BIN)/pip download -q -d $@ --require-hashes --only-binary :all: -r $<
	touch $@

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.base: pyproject.toml | $(BIN)/python
	$(BIN)/pip install -q -e .
	@touch $@

.venv/.test .venv/.dev: .venv/.%: pyproject.toml | $(BIN)/python
	$(BIN)/pip install -q -e '.[$*]'
	@touch $@
