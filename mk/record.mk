# The tests of `podsim record`. Without TORCH_PYTHON, a Python that has PyTorch, Transformers and Accelerate, they
# make one with micromamba.
TORCH_PYTHON ?= $(abspath $(BUILD))/torch/bin/python

.PHONY: test-record
test-record: $(BUILD)/podsim $(TORCH_PYTHON)
	@PODSIM=$(abspath $(BUILD))/podsim $(TORCH_PYTHON) -B python/tests/record/test_record.py

$(abspath $(BUILD))/torch/bin/python:
	micromamba create -y -q -p $(abspath $(BUILD))/torch -c conda-forge python=3.12 pytorch-cpu=2.13 transformers=5 accelerate
