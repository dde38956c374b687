# Every target does its own set-up.
BIN := .venv/bin
INSTALLED := .venv/installed

.PHONY: demo test test-heavy test-postgres-18 lint bench runtime test-programs constraints

demo: runtime
	@$(BIN)/pgintent demo

test: lint runtime test-programs
	$(BIN)/pytest -n 2 --dist loadfile

test-heavy: runtime test-programs
	$(BIN)/pytest -m heavy

test-postgres-18: runtime test-programs
	sh scripts/with-postgres.sh 18 $(BIN)/pytest tests/proxy tests/clients tests/policy tests/catalog

lint: $(INSTALLED)-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy

bench: $(INSTALLED)-dev runtime
	@sh scripts/install-programs.sh pgbouncer pgpool2
	$(BIN)/python -m benchmarks $(OPTIONS)

runtime: $(INSTALLED)
	@sh scripts/install-postgres.sh
	@$(BIN)/pgintent download >/dev/null

test-programs: $(INSTALLED)-dev
	@sh scripts/install-programs.sh openssl pgbouncer haproxy chromium jdk jdbc odbc node

$(INSTALLED): pyproject.toml constraints.txt
	@sh scripts/create-venv.sh
	@echo "Installing pgintent and its libraries into .venv"
	@$(BIN)/python -m pip install --quiet --disable-pip-version-check -c constraints.txt -e .
	@touch $@

$(INSTALLED)-dev: $(INSTALLED)
	@echo "Installing the test tools into .venv"
	@$(BIN)/python -m pip install --quiet --disable-pip-version-check --no-compile -c constraints.txt -e '.[dev]'
	@touch $@

# Pins the newest releases that pyproject.toml allows.
constraints:
	@folder=$$(mktemp -d) && trap 'rm -rf "$$folder"' EXIT && \
	sh scripts/create-venv.sh "$$folder" && \
	"$$folder/bin/pip" install --quiet -e '.[dev]' && \
	"$$folder/bin/pip" freeze --exclude-editable >constraints.txt
