"""Batched greedy decoding that checks guessed tokens several at a time.

A guess is kept only where it is the token that greedy decoding chooses, so guesses change the number of passes and
never the result. Each pass feeds every row a run of tokens of its own length, packed end to end.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional
from torch.nn.attention import SDPBackend, sdpa_kernel

from ttsjudge.models.attention import attention
from ttsjudge.models.layers import Dense
from ttsjudge.models.whisper_encoder import Block

_MAX_GUESSES = 16
_FOLD_BELOW = 48
"""Tokens a row up to which folding is the cheaper cross-attention. See `_Block.listen_folded`."""
_CPU_CACHE_BYTES = 2 << 30
_KERNELS = [SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]
"""All but cuDNN's, which plans anew for each shape, and every pass here has a new one."""


@dataclass
class Row:
    """One window's decoding so far."""

    guess: Callable[[list[int], int], list[int]]
    """Given the tokens so far and a limit, those that may come next."""
    expected: int = 0
    """Roughly how many tokens it will have."""
    tokens: list[int] = field(default_factory=list)

    def extend(self, guesses: Sequence[int], choices: Sequence[int], end: int) -> bool:
        """Takes the model's choices up to the first that was not guessed. True once the model has ended the row."""
        for guess, choice in zip([*guesses, None], choices, strict=True):
            if choice == end:
                return True
            self.tokens.append(choice)
            if choice != guess:
                break
        return False


class _Pass:
    """Where each token of a pass stands: packed for the linear layers, padded to a rectangle for attention."""

    def __init__(self, runs: Sequence[Sequence[int]], starts: Sequence[int], device: torch.device) -> None:
        self.widths = [len(run) for run in runs]
        self.length = max(start + width for start, width in zip(starts, self.widths, strict=True))
        places = [
            (token, row, slot, starts[row] + slot) for row, run in enumerate(runs) for slot, token in enumerate(run)
        ]
        self.tokens, self.rows, self.slots, self.positions = torch.tensor(places, device=device).T
        self._padded = torch.zeros(len(runs), max(self.widths), dtype=torch.long, device=device)
        self._padded[self.rows, self.slots] = torch.arange(len(places), device=device)
        self.causal = torch.arange(self.length, device=device) <= self.positions[self._padded][:, None, :, None]

    def attend(self, query: Tensor, key: Tensor, value: Tensor, mask: Tensor | None = None) -> Tensor:
        """Packed queries (tokens, heads, head size) over each row's (heads, length, head size)."""
        heard = attention(query[self._padded].transpose(1, 2), key, value, mask)
        return heard[self.rows, :, self.slots].flatten(1)


class _Block(Block):
    def __init__(self, layer: Any) -> None:
        super().__init__(layer)
        cross = layer.encoder_attn
        self.cross_norm = layer.encoder_attn_layer_norm
        self.cross_query, self.cross_out = Dense.of(cross.q_proj), Dense.of(cross.out_proj)
        self.cross_kv = Dense.joined(cross.k_proj, cross.v_proj)
        self.key_weight = cross.k_proj.weight.unflatten(0, (self.heads, -1))
        self.value_weight = cross.v_proj.weight.unflatten(0, (self.heads, -1)).mT
        self.value_bias = cross.v_proj.bias

    def __call__(self, x: Tensor, step: _Pass, past: Tensor, audio: Tensor, folded: bool) -> Tensor:
        qkv = self.project(x)
        past[step.rows, step.positions] = qkv[:, 1:]
        key, value = past[:, : step.length].permute(2, 0, 3, 1, 4)
        x = self.out(step.attend(qkv[:, 0], key, value, step.causal)).add_(x)
        query = self.cross_query(self.cross_norm(x)).unflatten(-1, (self.heads, -1))
        heard = self.listen_folded(query, step, audio) if folded else step.attend(query, audio[:, 0], audio[:, 1])
        return self.feed_forward(self.cross_out(heard).add_(x))

    def keys_and_values(self, states: Tensor) -> Tensor:
        """(rows, key | value, heads, frames, head size)."""
        return self.cross_kv(states).unflatten(-1, (2, self.heads, -1)).permute(0, 2, 3, 1, 4)

    def listen_folded(self, query: Tensor, step: _Pass, states: Tensor) -> Tensor:
        """Cross-attention straight over the encoder's states: q(SW)' is (qW')S', and p(SV + b) is (pS)V + b.

        A token costs `heads` times more, but 1,500 frames go unprojected, which is worth about 70 tokens, and
        all layers read the same states, not a key and a value each.
        """
        wide = (query.transpose(0, 1) @ self.key_weight).transpose(0, 1).flatten(0, 1)
        heard = [
            attention(own[None, None], row, row, scale=query.shape[-1] ** -0.5)[0, 0]
            for own, row in zip(wide.split([w * self.heads for w in step.widths]), states[:, None, None], strict=True)
        ]
        mixed = torch.cat(heard).unflatten(0, (-1, self.heads)).transpose(0, 1)
        return (mixed @ self.value_weight).transpose(0, 1).flatten(1) + self.value_bias


class Decoder:
    def __init__(self, model: Any) -> None:
        stock, config = model.model.decoder, model.generation_config
        self.embeddings: Tensor = stock.embed_tokens.weight
        self.positions: Tensor = stock.embed_positions.weight
        self.blocks = [_Block(layer) for layer in stock.layers]
        self.norm, self.logits = stock.layer_norm, Dense.of(model.proj_out)
        self.end: int = config.eos_token_id
        self.never, self.never_first = (
            torch.tensor(tokens or [], dtype=torch.long, device=self.positions.device)
            for tokens in (config.suppress_tokens, config.begin_suppress_tokens)
        )
        self.guesses_a_pass = 1024 if self.positions.is_cuda else 24
        """Shared among the rows: about as many tokens as cost what a pass costs before its first token."""
        self.row_bytes: int = len(self.blocks) * 2 * model.model.encoder.embed_positions.weight.nbytes
        """The size of one row's cross-attention keys and values."""

    @sdpa_kernel(_KERNELS)
    def __call__(self, states: Tensor, prompt: list[int], rows: Sequence[Row], limit: int) -> None:
        """Fills each row with at most `limit` tokens. `states` are the encoder's, and are overwritten."""
        folded = self._folds(rows)
        audio = states[None] if folded else self._keys_and_values(states)
        heads = self.blocks[0].heads
        past = states.new_zeros(len(self.blocks), len(rows), 0, 2, heads, states.shape[-1] // heads)
        live = list(rows)
        while live:
            share = min(max(self.guesses_a_pass // len(live), 1), _MAX_GUESSES)
            guesses = [row.guess(row.tokens, min(share, limit - len(row.tokens) - 1)) for row in live]
            runs = [(row.tokens[-1:] or prompt) + own for row, own in zip(live, guesses, strict=True)]
            starts = [len(prompt) + len(row.tokens) - 1 if row.tokens else 0 for row in live]
            step = _Pass(runs, starts, states.device)
            if step.length > past.shape[2]:
                past = functional.pad(past[:, : len(live)], (0, 0) * 3 + (0, step.length + 32 - past.shape[2]))
            x = self.embeddings[step.tokens] + self.positions[step.positions]
            for depth, block in enumerate(self.blocks):
                x = block(x, step, past[depth, : len(live)], audio[0 if folded else depth, : len(live)], folded)
            choices = self._choose(x, step, len(prompt), first=not live[0].tokens)
            for index in reversed(range(len(live))):
                row, own = live[index], [choices.pop() for _ in range(len(guesses[index]) + 1)][::-1]
                if row.extend(guesses[index], own, self.end) or len(row.tokens) >= limit:
                    # The last row takes a finished one's place, so that no other row's cache moves.
                    last = len(live) - 1
                    if index < last:
                        live[index], past[:, index], audio[:, index] = live[last], past[:, last], audio[:, last]
                    live.pop()

    def _folds(self, rows: Sequence[Row]) -> bool:
        """Never on a GPU: there the projection is cheap, and the fastest attention kernels take only narrow heads."""
        short = sum(row.expected for row in rows) < _FOLD_BELOW * len(rows)
        return not self.positions.is_cuda and (short or len(rows) * self.row_bytes > _CPU_CACHE_BYTES)

    def _keys_and_values(self, states: Tensor) -> Tensor:
        (rows, frames, width), heads = states.shape, self.blocks[0].heads
        cache = states.new_empty(len(self.blocks), rows, 2, heads, frames, width // heads)
        for own, block in zip(cache, self.blocks, strict=True):
            own.copy_(block.keys_and_values(states))
        return cache

    def _choose(self, x: Tensor, step: _Pass, prompt_length: int, first: bool) -> list[int]:
        """The greedy choice after each token that is not followed by more of the prompt."""
        if first:
            chooses = step.positions >= prompt_length - 1
            x, opens = x[chooses], step.positions[chooses] == prompt_length - 1
        logits = self.logits(self.norm(x)).index_fill_(1, self.never, -torch.inf)
        if first:
            logits[opens] = logits[opens].index_fill_(1, self.never_first, -torch.inf)
        return logits.argmax(1).tolist()
