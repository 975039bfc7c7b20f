# Speed against SimGrid. `make bench PARTS='ring flows'` runs some of it; tests/bench/main.c names the parts.
BENCH_OBJECTS := $(patsubst %.c,$(BUILD)/obj/%.o,$(wildcard tests/bench/*.c))

.PHONY: bench
bench:
	@sh tools/packages.sh build bench
	@$(MAKE) -j$(JOBS) $(BUILD)/podsim $(BUILD)/bench/bench $(BUILD)/bench/simgrid-peer
	@DATA='$(DATA)' $(BUILD)/bench/bench $(BUILD)/podsim $(BUILD)/bench/simgrid-peer $(BUILD)/bench $(PARTS)

$(BUILD)/bench/bench: $(BENCH_OBJECTS) $(BUILD)/libpodsim.a
	@mkdir -p $(@D)
	@$(CC) $(CFLAGS) -fno-lto $(LDFLAGS) -o $@ $^ $(LIBRARIES)

$(BUILD)/bench/simgrid-peer: tests/bench/simgrid_peer.cpp
	@mkdir -p $(@D)
	$(CXX) -O2 -std=c++17 -Wall -Wextra -o $@ $< -lsimgrid
