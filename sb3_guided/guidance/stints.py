"""Cuts each env's steps into stints, the units in which the race's players take turns."""

from typing import Any

import numpy as np

from sb3_guided.guidance.race import RULE, Race, Turn


class Stints:
    """A stint is an episode, scored by its return. It is cut off at ``LONG`` steps, or at twice the longest so far.

    If no episode ends within the first ``FIRST`` steps, stints last ``SHORT`` steps until one does, and are scored by their
    mean reward per step. That leaves out the first ``SETTLING`` steps, in which a player still deals with what the last one
    left behind. The wait is short because a critic learns nothing about actions from a rule that plays alone.

    The envs must have just been reset.
    """

    FIRST, LONG, SHORT, SETTLING = 500, 2000, 250, 50

    def __init__(self, race: Race, n_envs: int):
        self.race = race
        #: Who plays in each env, and whether that is an exam.
        self.players, self.exams = np.zeros(n_envs, dtype=int), np.zeros(n_envs, dtype=bool)
        self._roles = np.zeros(n_envs, dtype=int)
        #: A coin for each stint.
        self.heads = np.zeros(n_envs, dtype=bool)
        self._totals, self._at_settling = np.zeros((2, n_envs))
        self._starts, self._now, self._next_check = np.zeros(n_envs, dtype=int), 0, 0
        self._episode_starts = np.zeros(n_envs, dtype=int)
        race.forget_running_stints()
        for index in range(n_envs):
            self._begin(index)

    @property
    def _limit(self) -> int:
        if self.race.endless is None and self._totals.any():  # with no reward yet, there is nothing to score per step
            return self.FIRST
        return self.SHORT if self.race.endless else max(self.LONG, 2 * self.race.longest_episode)

    @property
    def decided(self) -> np.ndarray:
        """In which envs the learner does not explore: the rule plays there, or it is an exam."""
        return self.exams | (self.players == RULE)

    def _begin(self, index: int) -> None:
        self.players[index], self.exams[index], self._roles[index] = self.race.next_turn()
        self.heads[index] = np.random.random() < 0.5
        self._totals[index], self._starts[index] = 0, self._now
        self.rule_plays = bool((self.players == RULE).any())

    def hand_to(self, player: int) -> None:
        """Give every running stint to one player. Call it from each stint's first step on."""
        self.players[:], self.exams[:], self.rule_plays = player, False, player == RULE

    def note_step(self, rewards: np.ndarray, dones: np.ndarray, infos: list[dict[str, Any]]) -> list[tuple[Turn, float]]:
        """Take in a step of all envs, and return the stints that it ended, with their scores."""
        self._totals += rewards
        self._now += 1
        race, finished = self.race, []
        if self._now < self._next_check and not dones.any():
            return []
        lengths = self._now - self._starts
        self._at_settling = np.where(lengths == self.SETTLING, self._totals, self._at_settling)
        for index in (dones | (lengths >= self._limit)).nonzero()[0].tolist():
            length, score, done = int(lengths[index]), float(self._totals[index]), bool(dones[index])
            is_a_tail = done and self._episode_starts[index] < self._starts[index]
            if done:
                race.longest_episode = max(race.longest_episode, int(self._now - self._episode_starts[index]))
                self._episode_starts[index] = self._now
            if race.endless is None:
                race.endless = not done
            elif race.endless and done and (race.longest_episode <= self.LONG or not infos[index].get("TimeLimit.truncated")):
                race.start_over(endless=False)  # whole episodes can be compared after all
            if race.endless:
                score = (score - self._at_settling[index]) / max(length - self.SETTLING, 1)
            turn = Turn(int(self.players[index]), bool(self.exams[index]), int(self._roles[index]))
            if length > self.SETTLING if race.endless else not is_a_tail:
                finished.append((turn, score))
                race.add(turn, score, length)
            else:
                race.cancel(turn)
            self._begin(index)
        race.close_step()
        due = self._starts[:, None] + [self.SETTLING, self.FIRST, self._limit]
        self._next_check = int(due[due > self._now].min(initial=self._now + self.SHORT))
        return finished
