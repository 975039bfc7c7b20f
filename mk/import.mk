# The decoder for Chakra's messages is generated from its schema.
GENERATED := $(BUILD)/generated
LANGUAGE += -isystem $(GENERATED)
LIBRARY_OBJECTS += $(GENERATED)/chakra.pb-c.o

$(GENERATED)/%.pb-c.c $(GENERATED)/%.pb-c.h: scenarios/import/chakra/%.proto
	@mkdir -p $(@D)
	@protoc-c --proto_path=$(<D) --c_out=$(@D) $<

$(GENERATED)/chakra.pb-c.o: $(GENERATED)/chakra.pb-c.c
	@$(CC) $(LANGUAGE) $(CPPFLAGS) $(CFLAGS) -c -o $@ $<

$(BUILD)/obj/scenarios/import/chakra/chakra_read.o tidy/scenarios/import/chakra/chakra_read.c: $(GENERATED)/chakra.pb-c.h
