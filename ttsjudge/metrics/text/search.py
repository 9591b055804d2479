"""The readings of two texts that are fewest edits apart: a shortest path through both graphs of readings."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from heapq import nlargest

from ttsjudge.metrics.text.forms import Reading

Choices = Sequence[Sequence[Reading]]
"""For each item of a text, its readings."""

_State = tuple[int, int]


@dataclass
class Allowance:
    """The work that is left for one row."""

    steps: int

    def spend(self, steps: int) -> bool:
        self.steps -= steps
        return self.steps >= 0


class _Graph:
    """Node i stands before item i. Later nodes lie inside an item, whose readings share their beginnings."""

    def __init__(self, choices: Choices) -> None:
        self.end = len(choices)
        self.edges: list[dict[str, list[int]]] = [{} for _ in range(self.end + 1)]
        self.progress = [node / (self.end or 1) for node in range(self.end + 1)]
        self.silent = {item for item, readings in enumerate(choices) if () in readings}
        for item, readings in enumerate(choices):
            for reading in filter(None, readings):
                self._add(item, reading)
        self.onward = [list(dict.fromkeys(node for nodes in edges.values() for node in nodes)) for edges in self.edges]

    def _add(self, item: int, reading: Reading) -> None:
        node = item
        for depth, token in enumerate(reading[:-1], 1):
            targets = self.edges[node].setdefault(token, [])
            if not targets or targets[0] <= self.end:
                targets.insert(0, len(self.edges))
                self.edges.append({})
                self.progress.append((item + depth / len(reading)) / self.end)
            node = targets[0]
        self.edges[node].setdefault(reading[-1], []).append(item + 1)

    def readings(self, steps: list[tuple[int, str | None]]) -> list[Reading]:
        """From the nodes of a path, each with the token that led to it where one was matched."""
        found: list[Reading] = []
        tokens: list[str] = []
        at = 0
        for node, token in steps:
            if node == at:
                continue
            if token is None:
                token = next((token for token, nodes in self.edges[at].items() if node in nodes), "")
            tokens += [token] if token else []
            if node <= self.end:
                found.append(tuple(tokens))
                tokens = []
            at = node
        return found


def closest(
    text: Choices, heard: Choices, width: int, allowance: Allowance
) -> tuple[list[Reading], list[Reading]] | None:
    """One reading for each item of each side, or None if the allowance runs out.

    Each round holds the states that one more edit reaches. It is exact unless a round has more than `width` of
    them, when those furthest along are kept.
    """
    left, right = _Graph(text), _Graph(heard)
    goal = (left.end, right.end)
    came: dict[_State, tuple[_State, str | None, str | None]] = {(0, 0): ((0, 0), None, None)}
    wave = [(0, 0)]
    while wave:
        for state in wave:  # It grows as free moves are found.
            for target, said, matched in _free_moves(left, right, *state):
                if target not in came:
                    came[target] = (state, said, matched)
                    wave.append(target)
            if not allowance.spend(1):
                return None
        if goal in came:
            path, state = [], goal
            while state != (0, 0):
                path.append((state, came[state]))
                state = came[state][0]
            path.reverse()
            return (
                left.readings([(state[0], step[1]) for state, step in path]),
                right.readings([(state[1], step[2]) for state, step in path]),
            )
        if len(wave) > width:
            wave = nlargest(width, wave, key=lambda state: left.progress[state[0]] + right.progress[state[1]])
        previous, wave = wave, []
        for state in previous:
            if not allowance.spend((len(left.onward[state[0]]) + 1) * (len(right.onward[state[1]]) + 1)):
                return None
            for one in (*left.onward[state[0]], state[0]):
                for other in (*right.onward[state[1]], state[1]):
                    if (one, other) not in came:
                        came[one, other] = (state, None, None)
                        wave.append((one, other))
    return None


def _free_moves(left: _Graph, right: _Graph, one: int, other: int) -> Iterator[tuple[_State, str | None, str | None]]:
    for token, targets in left.edges[one].items():
        for heard in right.edges[other].get(token, ()):
            for said in targets:
                yield (said, heard), token, token
    if one in left.silent:
        yield (one + 1, other), "", None
    if other in right.silent:
        yield (one, other + 1), None, ""
