"""Draws Office World."""

import numpy as np
import pygame

from sb3_guided.envs.office_map import HEIGHT, MOVES, NEIGHBOURS, WIDTH, Cell, OfficeMap

TILE = 40


def _centre(cell: Cell) -> pygame.Vector2:
    return pygame.Vector2(cell[0] + 0.5, HEIGHT - cell[1] - 0.5) * TILE


class OfficeScreen:
    """Draws the agent on a map: into an array, or into a window if ``fps`` is given."""

    def __init__(self, office: OfficeMap, fps: int | None):
        self.fps = fps
        self.clock = pygame.time.Clock()
        self.floor = pygame.Surface((WIDTH * TILE, HEIGHT * TILE))
        self.floor.fill("white")
        for cell, neighbours in NEIGHBOURS.items():
            for (dx, dy), neighbour in zip(MOVES, neighbours, strict=True):
                edge = _centre(cell) + pygame.Vector2(dx, -dy) * TILE / 2
                along = pygame.Vector2(dy, dx) * TILE / 2
                colour, width = ("black", 4) if neighbour == cell else ("gray90", 1)
                pygame.draw.line(self.floor, colour, edge - along, edge + along, width)
        marks = [(cell, "*", "forestgreen") for cell in office.plants] + [(cell, "c", "sienna") for cell in office.coffees]
        marks += [(cell, letter, "gray30") for cell, letter in zip(office.rooms, "ABCD", strict=True)]
        marks += [(office.mail, "m", "royalblue"), (office.office, "o", "purple")]
        pygame.font.init()
        font = pygame.font.Font(None, TILE)
        for cell, letter, colour in marks:
            text = font.render(letter, True, colour)
            self.floor.blit(text, text.get_rect(center=_centre(cell)))

    def draw(self, position: Cell) -> np.ndarray | None:
        frame = self.floor.copy()
        pygame.draw.circle(frame, "red", _centre(position), TILE / 3)
        if self.fps is None:
            return pygame.surfarray.array3d(frame).transpose(1, 0, 2)
        (pygame.display.get_surface() or pygame.display.set_mode(frame.get_size())).blit(frame, (0, 0))
        pygame.event.pump()
        pygame.display.flip()
        self.clock.tick(self.fps)
        return None

    def close(self) -> None:
        if self.fps is not None:
            pygame.display.quit()
