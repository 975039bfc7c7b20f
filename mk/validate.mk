# Comparisons with published measurements and real files, most of which are not in the repository. DATA is the folder
# that holds them. `make validate` runs each part whose files are there; a part that is asked for by name needs them.
DATA ?= ../shared/data
FAULT_TRACE = $(abspath $(DATA))/infinitehbd/fault_trace.json

# Each NAME is a file NAME.csv, in DATA or in tests/validate/measurements, and a part validate-NAME.
TABLES := collectives other_collectives more_collectives dispatch training_steps further_steps modern_steps layouts \
	rl_steps decode
table = $(firstword $(wildcard tests/validate/measurements/$(1).csv $(DATA)/$(1).csv) $(DATA)/measurements/$(1).csv)
MODELS = $(firstword $(wildcard $(DATA)/models $(DATA)/../models) .)

# $(1) is a part, and $(2) a file that it needs.
if_present = $(if $(wildcard $(2)),validate-$(1),$(info Skipping validate-$(1): there is no $(2)))

.PHONY: validate $(TABLES:%=validate-%) validate-cooling validate-faults validate-imports validate-packets fit-collectives fit-training
validate:
	@test -d '$(DATA)' || { echo 'There is no folder $(DATA); name the one with the data: make validate DATA=FOLDER' >&2; exit 2; }
	@$(MAKE) -j$(JOBS) all $(addprefix $(BUILD)/,validate validate-cooling validate-imports)
	@$(MAKE) -k $(foreach name,$(TABLES),$(call if_present,$(name),$(call table,$(name)))) validate-cooling \
		$(call if_present,faults,$(FAULT_TRACE)) $(call if_present,imports,$(DATA)/flight-recorder) \
		$(call if_present,packets,$(DATA)/packets/results.csv)

# ARGS go to the first command, such as --set or --scenarios.
$(TABLES:%=validate-%): validate-%: $(BUILD)/validate
	@mkdir -p $(BUILD)/predicted
	$< $(call table,$*) --models $(MODELS) $(ARGS) >$(BUILD)/predicted/$*.csv
	@$< $(call table,$*) --errors $(BUILD)/predicted/$*.csv

validate-cooling: $(BUILD)/validate-cooling
	$<

validate-faults: $(BUILD)/podsim
	@test -f '$(FAULT_TRACE)' || { echo 'No $(FAULT_TRACE): get it from github.com/stepfun-ai/InfiniteHBD-Trace.' >&2; exit 2; }
	$< check tests/validate/infinitehbd.yaml --set 'campaign.trace.file=$(FAULT_TRACE)'

validate-packets: $(BUILD)/podsim
	python3 tests/validate/packets.py $< $(DATA)/packets

validate-imports: $(BUILD)/validate-imports
	$< $(DATA) $(BUILD)

# Writes the result beside the binary, to be compared with the preset and copied over it.
LIBRARY ?= nccl
fit-collectives: $(BUILD)/fit-collectives
	$< $(call table,$(if $(filter nccl,$(LIBRARY)),,more_)collectives) scenarios/presets/libraries/$(LIBRARY).yaml \
		$(BUILD)/$(LIBRARY).yaml $(LEAVE_OUT)

# Rewrites the presets and the plot.
fit-training: $(BUILD)/fit-training
	$< $(MODELS) scenarios/presets/efficiency docs/accuracy-training.svg \
		$(foreach name,training_steps further_steps modern_steps,$(call table,$(name)))

# A program NAME is tests/validate/NAME.c, or the files in tests/validate/NAME/.
validation_objects = $(patsubst %.c,$(BUILD)/obj/%.o,$(sort $(wildcard tests/validate/$(1).c tests/validate/$(1)/*.c)))
TABLE_OBJECTS := $(call validation_objects,tables)
link_validation = echo "LD $@" && $(CC) $(CFLAGS) -fno-lto $(LDFLAGS) -o $@ $^ $(LIBRARIES)
.SECONDARY: $(call validation_objects,*) $(call validation_objects,fit/*)
.SECONDEXPANSION:
$(BUILD)/validate: $(call validation_objects,validate) $(TABLE_OBJECTS) $(BUILD)/libpodsim.a
	@$(link_validation)
$(BUILD)/validate-%: $$(call validation_objects,$$*) $(BUILD)/libpodsim.a
	@$(link_validation)
$(BUILD)/fit-%: $$(call validation_objects,fit/$$*) $(TABLE_OBJECTS) $(BUILD)/libpodsim.a
	@$(link_validation)
