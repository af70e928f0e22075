"""How much a heuristic counts while an algorithm learns."""
