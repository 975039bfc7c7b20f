# Tests: one Criterion binary. `make run-tests ONLY='network/*'` runs some of them.
TEST_SOURCES := $(sort $(shell find tests -name '*.c' -not -path 'tests/bench/*' -not -path 'tests/validate/*' \
	-not -path 'tests/fuzz/*'))
TEST_OBJECTS := $(TEST_SOURCES:%.c=$(BUILD)/obj/%.o)
SANITIZERS := -fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all

.PHONY: test run-tests test-sanitized
test:
	@sh tools/packages.sh build test
	@$(MAKE) -j$(JOBS) run-tests test-install

# Tests find the program through PODSIM, and run from the top of the checkout.
run-tests: $(BUILD)/podsim $(BUILD)/podsim-tests $(BUILD)/validate
	PODSIM=$(abspath $(BUILD)/podsim) $(BUILD)/podsim-tests --jobs $(JOBS) $(if $(ONLY),--filter '$(ONLY)')

test-sanitized:
	@$(MAKE) -j$(JOBS) BUILD=$(BUILD)/sanitized CFLAGS='-O1 -g1 $(SANITIZERS)' run-tests

$(TEST_OBJECTS): WARNINGS := -Wall -Wextra $(WERROR)
$(BUILD)/podsim-tests: $(TEST_OBJECTS) $(BUILD)/libpodsim.a
	@echo "LD $@"
	@$(CC) $(CFLAGS) -fno-lto $(LDFLAGS) -o $@ $^ -lcriterion $(LIBRARIES)
