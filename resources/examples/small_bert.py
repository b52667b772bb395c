"""A four-layer BERT classifier with seeded random weights, on 128 tokens. Needs no download."""

import torch
from transformers import BertConfig, BertForSequenceClassification

from spanlight_export.inputs import MadeUp
from spanlight_export.weights import randomize


def build() -> tuple[torch.nn.Module, MadeUp]:
    torch.manual_seed(0)
    config = BertConfig(
        vocab_size=8192,
        hidden_size=256,
        num_hidden_layers=4,
        num_attention_heads=4,
        intermediate_size=1024,
        num_labels=8,
        initializer_range=0.05,  # At the usual 0.02, so narrow a model attends to all tokens alike.
    )
    inputs = MadeUp(
        input_ids=torch.randint(config.vocab_size, (1, 128)),
        attention_mask=(torch.arange(128) < 96).long().unsqueeze(0),
    )
    return randomize(BertForSequenceClassification(config)), inputs
