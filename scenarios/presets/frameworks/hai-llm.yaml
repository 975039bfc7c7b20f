# HAI-LLM: DeepSeek's own, as its report on V3 describes it (arXiv:2412.19437, section 3)
preset: megatron
routing: {dispatch: per-domain}
memory: {fp8_activation_input: true}
