# `make` builds build/podsim and installs nothing. The other targets are in mk/.
VERSION := 0.2.0
BUILD ?= build
# A run's inner loops cross many small files. Unless given CFLAGS, GCC optimises those together when it links the
# program, which saves a few percent. The tests' links do without, and stay quick.
ifeq ($(origin CFLAGS) $(findstring gcc version,$(shell LC_ALL=C $(CC) -v 2>&1)),undefined gcc version)
JOINT_FOLDERS := base sim models/fabric models/collective models/runtime
$(foreach folder,$(JOINT_FOLDERS),$(eval $(BUILD)/obj/$(folder)/%.o: CFLAGS += -O3 -flto -ffat-lto-objects))
$(BUILD)/podsim: private CFLAGS += -flto=auto
endif
CFLAGS ?= -O2 -g
JOBS ?= $(shell nproc)
MAKEFLAGS += --no-print-directory

LAYERS := base sim models scenarios analysis
PKG_LIBRARIES := gsl sqlite3 yaml-0.1 yajl expat zlib lua5.4 libprotobuf-c
WERROR ?= -Werror
WARNINGS := -Wall -Wextra -Wconversion -Wshadow -Wstrict-prototypes $(WERROR)
# No fused multiply-add, so that every machine rounds alike.
LANGUAGE := -std=c17 -D_XOPEN_SOURCE=700 -D_DEFAULT_SOURCE -ffp-contract=off -pthread -I. \
	-DPODSIM_VERSION='"$(VERSION)"' \
	$(patsubst -I%,-isystem %,$(shell pkg-config --cflags-only-I $(PKG_LIBRARIES) 2>/dev/null))
LIBRARIES := $(shell pkg-config --libs $(PKG_LIBRARIES) 2>/dev/null) -lcsv -lm -pthread

LIBRARY_SOURCES := $(sort $(shell find $(LAYERS) -name '*.c'))
LIBRARY_OBJECTS := $(LIBRARY_SOURCES:%.c=$(BUILD)/obj/%.o) $(BUILD)/obj/assets.o
CLI_OBJECTS := $(patsubst %.c,$(BUILD)/obj/%.o,$(sort $(wildcard cli/*.c cli/commands/*.c)))
ASSETS := $(sort $(shell find scenarios/presets analysis/assets -type f) scenarios/read/model/families.yaml \
	models/recovery/lua/prelude.lua $(wildcard python/podsim_record/*.py))

.PHONY: all packages clean FORCE
.DELETE_ON_ERROR:
all: $(BUILD)/podsim

include $(sort $(wildcard mk/*.mk))

packages:
	@sh tools/packages.sh build

# Before anything is compiled, says in one message all that is missing.
$(CLI_OBJECTS) $(LIBRARY_OBJECTS) $(GENERATED)/chakra.pb-c.c $(GENERATED)/chakra.pb-c.h $(CHART_JS): | $(BUILD)/checked
$(BUILD)/checked: $(wildcard tools/packages/build*)
	@sh tools/check-build.sh '$(CC) $(CPPFLAGS)' '$(CHART_JS)' $(PKG_LIBRARIES)
	@mkdir -p $(@D) && touch $@

$(BUILD)/podsim: $(CLI_OBJECTS) $(BUILD)/libpodsim.a
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBRARIES)

$(BUILD)/libpodsim.a: $(LIBRARY_OBJECTS) $(BUILD)/inputs.txt
	@rm -f $@
	@$(AR) qcs $@ $(LIBRARY_OBJECTS)

$(BUILD)/obj/%.o: %.c
	@mkdir -p $(@D)
	@echo "CC $<"
	@$(CC) $(LANGUAGE) $(WARNINGS) $(CPPFLAGS) $(CFLAGS) -MMD -MP -c -o $@ $<

$(BUILD)/obj/assets.o: tools/embed.sh $(ASSETS) $(BUILD)/inputs.txt
	@mkdir -p $(@D)
	@sh tools/embed.sh $(ASSETS) >$(BUILD)/assets.c
	@$(CC) $(LANGUAGE) $(CFLAGS) -c -o $@ $(BUILD)/assets.c

# Changes when a file is added or removed, which no timestamp shows.
$(BUILD)/inputs.txt: FORCE
	@mkdir -p $(@D)
	@echo $(LIBRARY_SOURCES) $(ASSETS) | cmp -s - $@ || echo $(LIBRARY_SOURCES) $(ASSETS) >$@

clean:
	rm -rf $(BUILD)

-include $(shell find $(BUILD)/obj -name '*.d' 2>/dev/null)
