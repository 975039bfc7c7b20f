# The list of commands: one for each cli/commands/NAME.c.
COMMANDS := $(sort $(patsubst cli/commands/%.c,command_%,$(wildcard cli/commands/*.c)))
CLI_OBJECTS += $(BUILD)/obj/commands.o

$(BUILD)/commands.c: FORCE
	@mkdir -p $(@D)
	@{ echo '#include "cli/command.h"'; printf 'extern const struct command %s;\n' $(COMMANDS); \
	   echo 'const struct command *const commands[] = {$(COMMANDS:%=&%,) NULL};'; } >$@.new
	@if cmp -s $@.new $@; then rm $@.new; else mv $@.new $@; fi

$(BUILD)/obj/commands.o: $(BUILD)/commands.c
	@mkdir -p $(@D)
	@$(CC) $(LANGUAGE) $(CFLAGS) -c -o $@ $<
