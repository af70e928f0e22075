"""The floor plan of Office World (Toro Icarte et al., 2022), furnished at random."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

Cell = tuple[int, int]
WIDTH, HEIGHT, ROOM_SIZE = 12, 9, 3
#: The step of each action: up, right, down, left. y grows upwards.
MOVES = ((0, 1), (1, 0), (0, -1), (-1, 0))
CELLS = [(x, y) for x in range(WIDTH) for y in range(HEIGHT)]
DOORS = frozenset(
    [frozenset({(x, y), (x + 1, y)}) for x in (2, 5, 8) for y in (1, 7)]
    + [frozenset({(x, 5), (x, 6)}) for x in (1, 4, 7, 10)]
    + [frozenset({(x, 2), (x, 3)}) for x in (1, 10)]
)


def _neighbour(cell: Cell, move: Cell) -> Cell:
    to = (cell[0] + move[0], cell[1] + move[1])
    same_room = all(a // ROOM_SIZE == b // ROOM_SIZE for a, b in zip(cell, to, strict=True))
    return to if same_room or frozenset({cell, to}) in DOORS else cell


#: Where each action leads from each cell. Against a wall it leads nowhere.
NEIGHBOURS = {cell: tuple(_neighbour(cell, move) for move in MOVES) for cell in CELLS}


@dataclass(frozen=True)
class OfficeMap:
    """Where things are. ``rooms`` holds the cells marked A to D."""

    plants: tuple[Cell, ...]
    rooms: tuple[Cell, ...]
    coffees: tuple[Cell, ...]
    mail: Cell
    office: Cell
    start: Cell

    def goto(self, position: Cell, target: Cell) -> set[int]:
        """Each action that shrinks the x or y gap to ``target`` without hitting a wall or a plant."""
        return {
            action
            for action, cell in enumerate(NEIGHBOURS[position])
            if distance(cell, target) < distance(position, target) and cell not in self.plants
        }


def distance(a: Cell, b: Cell) -> int:
    return abs(a[0] - b[0]) + abs(a[1] - b[1])


@lru_cache(maxsize=256)
def office_map(map_seed: int) -> OfficeMap:
    """Plants and rooms keep out of doorways and never touch, even diagonally, so every map can be solved."""
    shuffled = [CELLS[index] for index in np.random.default_rng(map_seed).permutation(len(CELLS))]
    doorways = {cell for door in DOORS for cell in door}
    spaced: list[Cell] = []
    for x, y in shuffled:
        if len(spaced) < 10 and (x, y) not in doorways and all(max(abs(x - a), abs(y - b)) > 1 for a, b in spaced):
            spaced.append((x, y))
    # Drawn from the far end of the shuffle: the near end holds the cells that were just turned down.
    free = [cell for cell in reversed(shuffled) if cell not in spaced]
    return OfficeMap(tuple(spaced[:6]), tuple(spaced[6:]), tuple(free[:2]), *free[2:5])
