# MosaicML's llm-foundry of 2023: PyTorch's first FSDP, and attention in Triton
sharding: fsdp
gradient_dtype: bf16
legacy_attention: true
efficiency: framework-llm-foundry
