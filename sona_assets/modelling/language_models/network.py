"""A causal language model, split into frozen lower layers and upper layers that take LoRA adapters.

Texts are packed end to end into one sequence, with an attention mask that keeps them independent.
"""

import copy
from collections.abc import Sequence
from contextlib import AbstractContextManager
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from peft import LoraConfig, inject_adapter_in_model
from torch import Tensor, nn
from transformers.activations import NewGELUActivation
from transformers.pytorch_utils import Conv1D

from sona_assets.modelling.features.pretrained_files import select_device

_PROBE_LENGTHS = (5, 3)


class SampledVocabulary(NamedTuple):
    """The `token_ids` over which the softmax is estimated, and the log of each one's sampling probability."""

    token_ids: NDArray[np.int64]
    log_probabilities: NDArray[np.float32]


class SplitNetwork:
    """`model` with its last `upper_layer_count` layers apart. A sequence is token ids, with both markers."""

    def __init__(self, model: Any, upper_layer_count: int) -> None:
        """Raise ValueError if the two parts together do not compute what `model` does."""
        if not 0 < upper_layer_count <= (layer_count := model.config.num_hidden_layers):
            raise ValueError(f"layer_count must be from 1 to {layer_count}")
        self.device = select_device()
        self.max_positions = model.config.max_position_embeddings
        self._embeddings = model.get_output_embeddings().weight.detach()
        # A second split of `model` needs it on the CPU still.
        model = model if self.device == "cpu" else copy.deepcopy(model)
        backbone = model.requires_grad_(False).eval().base_model
        self._lower, self._upper = _copy_structure(backbone), _copy_structure(backbone)
        _remove_upper_layers(self._lower, upper_layer_count)
        _remove_lower_layers(self._upper, upper_layer_count)
        self._verify_split(model)
        self._lower, self._upper = self._lower.to(self.device), self._upper.to(self.device)
        self._embeddings = self._embeddings.to(self.device)

    def compute_lower_states(self, sequences: Sequence[NDArray]) -> list[NDArray[np.float16]]:
        """Return the input of the upper layers for each of `sequences`, in shape (length - 1, width)."""
        lengths = [len(sequence) - 1 for sequence in sequences]
        input_ids = torch.as_tensor(np.concatenate([sequence[:-1] for sequence in sequences]))
        with torch.no_grad():
            states = _run_packed(self._lower, lengths, input_ids=input_ids[None].to(self.device))
        limit = torch.finfo(torch.float16).max
        return np.split(states.clamp(-limit, limit).half().cpu().numpy(), np.cumsum(lengths[:-1]))

    def create_adapted_layers(self, rank: int) -> nn.Module:
        """Return upper layers with new adapters, which change nothing yet. Frozen weights are shared."""
        layers = _copy_structure(self._upper)
        is_transposed = any(isinstance(module, Conv1D) for module in layers.modules())  # as in GPT-2
        config = LoraConfig(
            r=rank, lora_alpha=2 * rank, target_modules="all-linear", fan_in_fan_out=is_transposed
        )
        inject_adapter_in_model(config, layers)
        generator = np.random.default_rng(0)  # PyTorch's own generator is shared between threads
        for name, weight in get_adapter_weights(layers).items():
            if "lora_A" in name:
                values = generator.uniform(-1, 1, weight.shape) / np.sqrt(weight.shape[1])
                weight.data.copy_(torch.as_tensor(values, dtype=torch.float32))
        return layers.eval()

    def compute_log_likelihoods(
        self,
        layers: nn.Module,
        sequences: Sequence[NDArray],
        lower_states: Sequence[NDArray],
        vocabulary: SampledVocabulary,
    ) -> Tensor:
        """Return the log probability under `layers` of every token of `sequences` but the first of each.

        The softmax is over `vocabulary` and the token itself, so a token outside `vocabulary` is scored too.
        """
        inputs, targets, token_ids, log_probabilities = (
            torch.as_tensor(values).to(self.device)
            for values in (
                np.concatenate(lower_states),
                np.concatenate([sequence[1:] for sequence in sequences]),
                *vocabulary,
            )
        )
        with self._use_mixed_precision():
            states = _run_packed(layers, list(map(len, lower_states)), inputs_embeds=inputs[None].float())
        # GPT-2's logits differ by little beside their size, so they need full precision.
        target_logits = (states * self._embeddings[targets]).sum(dim=1)
        logits = torch.addmm(-log_probabilities, states, self._embeddings[token_ids].T)
        other_logits = logits.masked_fill(targets[:, None] == token_ids, torch.finfo(logits.dtype).min)
        return nn.functional.logsigmoid(target_logits - other_logits.logsumexp(dim=1))

    def _use_mixed_precision(self) -> AbstractContextManager:
        is_supported = self.device == "mps" or (self.device == "cuda" and torch.cuda.is_bf16_supported())
        return torch.autocast(self.device, torch.bfloat16, enabled=is_supported)

    def _verify_split(self, model: Any) -> None:
        input_ids = torch.arange(sum(_PROBE_LENGTHS))[None]
        with torch.no_grad():
            expected = torch.cat([model(ids).logits[0] for ids in input_ids.split(_PROBE_LENGTHS, dim=1)])
            lower_states = _run_packed(self._lower, _PROBE_LENGTHS, input_ids=input_ids)
            states = _run_packed(self._upper, _PROBE_LENGTHS, inputs_embeds=lower_states[None])
        if not torch.allclose(states @ self._embeddings.T, expected, atol=0.01):
            raise ValueError("its architecture cannot be split between two layers")


def get_adapter_weights(layers: nn.Module) -> dict[str, nn.Parameter]:
    return {name: weight for name, weight in layers.named_parameters() if weight.requires_grad}


def _run_packed(backbone: nn.Module, lengths: Sequence[int], **inputs: Tensor) -> Tensor:
    """Return the output of `backbone`, shape (sum(lengths), width), for `inputs` of consecutive texts."""
    device = next(iter(inputs.values())).device
    positions = torch.as_tensor(np.concatenate([np.arange(length) for length in lengths]), device=device)
    indices = torch.arange(len(positions), device=device)
    mask = (indices <= indices[:, None]) & (indices >= (indices - positions)[:, None])
    output = backbone(
        **inputs, position_ids=positions[None], attention_mask=mask[None, None], use_cache=False
    )
    return output.last_hidden_state[0].float()


def _copy_structure(module: nn.Module) -> nn.Module:
    """Return a copy of `module` that shares its tensors."""
    tensors = chain(module.parameters(), module.buffers())
    copied_module = copy.deepcopy(module, {id(tensor): tensor for tensor in tensors})
    for name, child in list(copied_module.named_modules()):
        if isinstance(child, NewGELUActivation):  # the same function in one kernel
            copied_module.set_submodule(name, nn.GELU("tanh"))
    return copied_module


def _remove_upper_layers(backbone: nn.Module, count: int) -> None:
    for name, child in list(backbone.named_children()):
        if isinstance(child, nn.ModuleList):
            del child[-count:]
        elif "Norm" in type(child).__name__:
            backbone.set_submodule(name, nn.Identity())


def _remove_lower_layers(backbone: Any, kept_count: int) -> None:
    for name, child in list(backbone.named_children()):
        if isinstance(child, nn.ModuleList):
            del child[:-kept_count]
        elif isinstance(child, nn.Embedding) and child is not backbone.get_input_embeddings():
            # The lower states already include the position embeddings.
            backbone.set_submodule(name, nn.Embedding.from_pretrained(torch.zeros_like(child.weight)))
