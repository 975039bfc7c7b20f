# The Python in python/: its checks, and the package's tests.
PYTHON ?= /usr/bin/python3

.PHONY: check-python test-python
lint: $(if $(filter command line,$(origin FILES)),,check-python)

check-python:
	@cd python && ruff format -q --no-cache --diff && ruff check -q --no-cache && \
		mypy --no-error-summary --cache-dir=$(abspath $(BUILD))/mypy .
	@ruff format -q --no-cache --config python/pyproject.toml --diff tests && \
		ruff check -q --no-cache --config python/pyproject.toml tests

# The tests import the package as pip installs it from a wheel, with no index.
test-python:
	@sh tools/packages.sh build python
	@$(MAKE) -j$(JOBS) all
	@rm -rf $(BUILD)/python && cp -R python $(BUILD)/python
	@cd $(BUILD)/python && $(PYTHON) -m pip wheel -q --no-index --no-build-isolation --no-deps . && \
		$(PYTHON) -m pip install -q --no-index --no-deps --root-user-action=ignore --target installed podsim-$(VERSION)-*.whl
	@cd $(BUILD)/python/tests && PODSIM=$(abspath $(BUILD))/podsim PYTHONPATH=../installed $(PYTHON) -m unittest test_package
