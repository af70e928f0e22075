"""The heuristic contract: the forms that a heuristic takes, what it may return, and how it is asked."""

from sb3_guided.heuristics.advice import HeuristicError, best_actions
from sb3_guided.heuristics.advisor import Advisor
from sb3_guided.heuristics.check import HeuristicReport, check_heuristic
from sb3_guided.heuristics.forms import Heuristic, batched

__all__ = ["Advisor", "Heuristic", "HeuristicError", "HeuristicReport", "batched", "best_actions", "check_heuristic"]
