"""What the algorithms share: networks, the optimiser, and the link to the heuristic."""
