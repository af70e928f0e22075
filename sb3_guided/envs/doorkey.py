"""DoorKey with decoy keys, and the paper's three rules for every DoorKey task."""

from typing import Any, NamedTuple

import numpy as np
from minigrid.core.actions import Actions
from minigrid.core.constants import COLOR_NAMES, OBJECT_TO_IDX, STATE_TO_IDX
from minigrid.core.world_object import Door, Key
from minigrid.envs import DoorKeyEnv

WALL, DOOR, KEY, GOAL = (OBJECT_TO_IDX[name] for name in ("wall", "door", "key", "goal"))
LOCKED = STATE_TO_IDX["locked"]


class MultiKeyDoorKeyEnv(DoorKeyEnv):
    """DoorKey with a door of random colour, its key, and decoys of other colours.

    Keys can stand in the way, so some layouts need one moved, and some cannot be solved.

    :param n_keys: The number of keys, the right one included
    """

    def __init__(self, size: int = 8, n_keys: int = 2, **kwargs: Any):
        if not 1 <= n_keys <= size - 3:
            raise ValueError(f"The narrowest room of a {size}x{size} grid holds 1 to {size - 3} keys, not n_keys={n_keys}.")
        self.n_keys = n_keys
        super().__init__(size=size, **kwargs)

    def _gen_grid(self, width: int, height: int) -> None:
        super()._gen_grid(width, height)
        door, key = (next(cell for cell in self.grid.grid if isinstance(cell, kind)) for kind in (Door, Key))
        door.color = key.color = self._rand_color()
        others = [color for color in COLOR_NAMES if color != door.color]
        assert door.cur_pos is not None
        for _ in range(self.n_keys - 1):
            self.place_obj(Key(self._rand_elem(others)), top=(0, 0), size=(door.cur_pos[0], height))


class Thing(NamedTuple):
    """An object in view, placed relative to the agent."""

    right: int
    ahead: int
    colour: int
    state: int


class View:
    """The facts that the rules speak of, read from MiniGrid's egocentric image."""

    def __init__(self, image: np.ndarray):
        self.size = len(image)
        self.codes = image.tobytes()
        self.kinds = self.codes[::3]
        self.here = (self.size // 2 + 1) * self.size - 1
        #: The agent's own cell shows what it carries.
        self.carried_colour = self.codes[3 * self.here + 1] if self.kinds[self.here] == KEY else None

    def things(self, kind: int) -> list[Thing]:
        found, cell = [], -1
        while (cell := self.kinds.find(kind, cell + 1)) >= 0:
            if cell != self.here:
                column, row = divmod(cell, self.size)
                found.append(Thing(column - self.size // 2, self.size - 1 - row, *self.codes[3 * cell + 1 : 3 * cell + 3]))
        return found

    def goto(self, thing: Thing) -> Actions | None:
        """Greedy: forward while that closes the gap and the way is free, else turn towards the thing."""
        in_front = self.here - 1
        blocked = self.kinds[in_front] in (WALL, KEY) or (self.kinds[in_front] == DOOR and self.codes[3 * in_front + 2] > 0)
        if thing.ahead > 0 and not blocked:
            return Actions.forward
        if thing.right == 0:
            return None
        return Actions.right if thing.right > 0 else Actions.left

    def use(self, thing: Thing, action: Actions) -> Actions | None:
        """Go to a thing, and act on it once it is in front."""
        return action if (thing.right, thing.ahead) == (0, 1) else self.goto(thing)


def rules(obs: Any, info: dict[str, Any]) -> Actions | None:
    """The paper's rules. They see the agent's current view and nothing else.

    The view is ``obs["image"]`` of a raw MiniGrid env, or ``info["image"]`` behind a wrapper of
    :mod:`sb3_guided.envs.minigrid_views`.
    """
    view = View(info["image"] if "image" in info else obs["image"])
    doors = view.things(DOOR)

    # pickup(X) :- key(X), sameColour(X, Y), door(Y), notCarrying
    if view.carried_colour is None:
        for key in view.things(KEY):
            if any(door.colour == key.colour for door in doors):
                return view.use(key, Actions.pickup)

    # toggle(X) :- door(X), locked(X), carryingKey(Z), sameColour(X, Z)
    for door in doors:
        if door.state == LOCKED and door.colour == view.carried_colour:
            return view.use(door, Actions.toggle)

    # goto(X) :- goal(X), unlocked
    if not any(door.state == LOCKED for door in doors):
        for goal in view.things(GOAL):
            return view.goto(goal)
    return None
