# `make demo`: one training step of Llama 3 70B on 64 H100s, with a database, advice and a report.
DEMO_DATABASE := $(BUILD)/demo.db

.PHONY: demo
demo:
	@sh tools/packages.sh build
	@$(MAKE) -j$(JOBS) all
	@rm -f $(DEMO_DATABASE) $(DEMO_DATABASE)-journal
	$(BUILD)/podsim run scenarios/examples/llama3-70b.yaml -o $(DEMO_DATABASE)
	$(BUILD)/podsim analyze $(DEMO_DATABASE) --what-if
	$(BUILD)/podsim report $(DEMO_DATABASE) -o $(BUILD)/demo.html
