"""Transformers' Trainer on a tiny Llama. With --plant, a callback of rank 0 alone makes a call."""

import sys
import tempfile
from typing import Any

import torch
from transformers import LlamaConfig, LlamaForCausalLM, Trainer, TrainerCallback, TrainingArguments


class Logger(TrainerCallback):  # type: ignore[misc]
    def on_step_end(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        if "--plant" in sys.argv and state.global_step == 2 and state.is_world_process_zero:
            torch.distributed.all_reduce(torch.ones(3, device=args.device))  # planted


config = LlamaConfig(vocab_size=64, hidden_size=16, intermediate_size=32, num_hidden_layers=2, num_attention_heads=2)
rows = [{"input_ids": tokens, "labels": tokens} for tokens in torch.arange(512).remainder(64).view(64, 8)]
with tempfile.TemporaryDirectory() as folder:
    arguments = TrainingArguments(
        folder, max_steps=4, per_device_train_batch_size=2, logging_steps=2, save_strategy="no", report_to=[]
    )
    assert arguments.device.type == "cuda"
    trainer = Trainer(LlamaForCausalLM(config), arguments, train_dataset=rows, callbacks=[Logger()])
    trainer.train()
    trainer.evaluate(rows)
