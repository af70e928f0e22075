"""Decides by their returns which strength of guidance plays next, and which one ``predict`` uses."""

import math
from collections import deque
from typing import Any, NamedTuple

import numpy as np

from sb3_guided.buffers.extremes import Extremes

#: Who can play: the policy on each rung of its dial, from the rule's copy alone to no guidance; and the rule itself.
COPY, FREE, RULE = 0, 3, 4
RUNGS = np.arange(COPY, FREE + 1)


class Turn(NamedTuple):
    """Who plays a stint. In an exam the policy plays as ``predict`` would, with no exploration."""

    player: int
    exam: bool = False
    role: int = -1


class Race:
    """Keeps a record of each player that fades with age (Raj and Kalyani, 2017), since most of them keep improving.

    What counts is how soon ``predict`` is good, and not the returns of training. So roles share out the steps, and
    only one role goes to whoever Thompson sampling picks (Thompson, 1933).

    :param deployed: The rung that ``predict`` uses until there is evidence
    :param alone: How many times its usual part of the steps the learner gets to itself
    """

    #: A return's weight falls by ``e`` over this many steps, or this share of the run so far; by at most a quarter per stint.
    MEMORY, MEMORY_SHARE = 1000, 0.2
    #: How quickly each player's record goes out of date, as others play and as it plays itself. A rule does not change.
    AGEING, OWN_AGEING = np.array([0.1, 0.5, 0.7, 1, 0.02]), np.array([0.3, 0.3, 0.3, 0.5, 0])
    #: Each rung looser is this many deviations likelier to be picked, since those are the ones that improve.
    TILT = 0.25
    #: To be deployed, a tighter rung has to lead the deployed one by this many standard errors, and a looser one by that many.
    TO_TIGHTEN, TO_LOOSEN = 0.5, 1.0
    #: The same for the looser of the two once it leads the rule by ``PAST`` of them. It is improving, so it wins ties.
    TO_TIGHTEN_PAST, TO_LOOSEN_PAST, PAST = 1.2, 0.0, 0.5
    #: How far the floor is below the rule's mean return: in its deviations, or in halves of that mean if those are larger.
    FLOOR = 4
    #: The shares of the steps: for the learner alone, the rung after the deployed one, the pick, exams, and the rule.
    ROLE_SHARES = np.array([0.35, 0.25, 0.2, 0.15, 0.05])
    #: While no two returns differ, the shares of the steps. With no reward at all, a learner alone can only wander. A cost per
    #: step, though, drives it to try what it has not tried yet.
    UNPAID_SHARES, CHARGED_SHARES = np.array([0.2, 0.15, 0, 0.45, 0.2]), np.array([0.04, 0, 0, 0.86, 0.1])
    #: For how many steps that is counted on.
    CHARGED_STEPS = 5000
    #: After finding a reward in this many stints, the learner is no longer led.
    FINDS = 40
    #: What a stint without a reward costs has to show within this many of the learner's own.
    OPENING = 5

    #: A learner that is :attr:`searching` gets this many times its usual part of the steps.
    SEARCH = 2.5

    alone = 1.0
    #: Whether the learner, where each step costs, tries what it has not tried yet. One that picks by its Q-values does.
    optimist = False

    def __init__(self, deployed: int = COPY, alone: float = 1.0):
        self.deployed, self.alone = deployed, alone
        #: Whether the copy seldom differs from the rule.
        self.copy_is_true = False
        self._rng = np.random.default_rng(np.random.randint(2**31))
        self.longest_episode = 0
        self.start_over()

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.start_over()  # for whatever an older record lacks
        vars(self).update({"_opening": []} | state)
        if self.untied_at > vars(self).pop("_second_ended", math.inf) and state["_first"] == state["_lowest"]:
            self.blank = state["_first"]  # how an older record has it

    def start_over(self, endless: bool | None = None) -> None:
        #: Whether episodes are too long to wait for. It is ``None`` until the first stint has ended.
        self.endless = endless
        #: The latest returns of the rule, and of the exams on each rung.
        self.rule_returns: deque[float] = deque(maxlen=100)
        self.exam_returns: list[deque[float]] = [deque(maxlen=10) for _ in RUNGS]
        #: How many steps each has played, and how many had been played in all when two returns first differed.
        self.steps, self.untied_at = np.zeros(RULE + 1), math.inf
        #: The same for when the rule proved better than an untrained learner; infinite if it has not.
        self.led_at, self._rule_led = math.inf, False
        self._started = np.zeros(RULE + 1)
        #: How many steps each role is owed.
        self._owed, self._running = np.zeros((2, len(self.ROLE_SHARES)))
        self._length = 0.0
        #: Of each player's faded record: the number of stints, their mean and variance, and the share that scored nothing.
        self._weights, self._means, self._variances, self._blanks = np.zeros((4, RULE + 1))
        self._sizes = Extremes()
        #: The return of a stint that finds no reward; and in how many stints each player has found one.
        self.blank, self._finds = 0.0, np.zeros(RULE + 1)
        #: The return and the length of each player's stints, for as long as that is still being looked for.
        self._opening: list[list[tuple[float, int]]] = [[] for _ in range(RULE + 1)]
        self._recent: deque[float] = deque(maxlen=20)
        self._lowest, self._highest, self._noise, self._first = math.inf, -math.inf, 0.0, 0.0

    @property
    def level(self) -> float:
        """How much the copy of the rule counts in ``predict``: from 1, the copy alone, down to 0."""
        return 1 - self.deployed / FREE

    @property
    def tied(self) -> bool:
        return self.untied_at == math.inf

    @property
    def unpaid_steps(self) -> float:
        """How many steps went by before any reward; infinitely many while there has been none."""
        return self.untied_at if self._recent and self._first == 0 else 0

    @property
    def searching(self) -> bool:
        """Whether the learner has yet to find rewards, and will by itself. Leading it would only delay that."""
        return bool(self.optimist and self.blank and self._blanks[FREE] > 0.5)

    @property
    def need(self) -> float:
        """From 0 to 1, how much the learner needs to be led to rewards.

        It does if the rule finds some, and it finds none in most stints; and less with each that it has found.
        """
        lost, unpractised = max(2 * self._blanks[FREE] - 1, 0), max(1 - self._finds[FREE] / self.FINDS, 0)
        return float(lost * unpractised) if self._finds[[COPY, RULE]].any() and not self.searching else 0.0

    def add(self, turn: Turn, score: float, length: int) -> None:
        """Take in a finished stint."""
        player = turn.player
        self.steps[player] += length
        if turn.role >= 0:
            self._owed += length * self._role_shares()
            self._owed[turn.role] -= length
        self.cancel(turn)
        self._length += (length - self._length) / min(len(self._recent) + 1, 10)
        if player == RULE:
            self.rule_returns.append(score)
        elif turn.exam:
            self.exam_returns[player].append(score)
        raw, score = score, self._capped(score)
        self._first = self._first if self._recent else score
        self._recent.append(score)
        self._lowest, self._highest = min(self._lowest, score), max(self._highest, score)
        if self.tied and self._highest > self._lowest:
            self.untied_at = self.steps.sum()

        kept = max(math.exp(-length / max(self.MEMORY, self.MEMORY_SHARE * self.steps.sum())), 0.75)
        opening = not self._weights[[RULE, FREE]].all()
        self._weights *= kept**self.AGEING
        self._weights[player] = self._weights[player] * kept ** self.OWN_AGEING[player] + 1
        share, error = 1 / self._weights[player], score - self._means[player]
        self._means[player] += share * error
        self._variances[player] = (1 - share) * (self._variances[player] + share * error**2)
        self._blanks[player] += share * ((raw == self.blank) - self._blanks[player])
        self._finds[player] += raw > self.blank
        if self._opening:
            self._look_for_blank(player, raw, length)
        if opening and self._weights[[RULE, FREE]].all():
            self._rule_led = bool(self._means[RULE] > self._means[FREE])
        if not self.tied:
            self._deploy()

    def _look_for_blank(self, player: int, score: float, length: int) -> None:
        """Where each step costs the same until a goal is found, an untrained learner runs out of time at the same cost."""
        opening = self._opening
        opening[player].append(stint := (score, length))
        stints = [one for each in opening for one in each]
        if score <= 0 and stint in opening[FREE] and stints.count(stint) > 1 and length == max(n for _, n in stints):
            self.blank, self._opening = score, []
            self._blanks[:] = [sum(one == score for one, _ in each) / max(len(each), 1) for each in opening]
            self._finds[:] = [sum(one > score for one, _ in each) for each in opening]
        elif len(opening[FREE]) >= self.OPENING:
            self._opening = []

    def close_step(self) -> None:
        """Call it after adding all the stints that ended on one step of the envs."""
        if self._rule_led:
            self.led_at = min(self.led_at, self.steps.sum())

    def _capped(self, score: float) -> float:
        self._sizes.add(score)
        if abs(score) > (bound := self._sizes.bound):  # unless the rule's own returns are as large, this is a freak
            bound = max(bound, 2 * abs(float(np.median(self.rule_returns or 0))))
        return max(min(score, bound), -bound, self._floor())

    def _floor(self) -> float:
        """A return counts as no lower than this (winsorising). Else an untrained learner's costs, hundreds of times the
        rule's, would hide every later difference for the rest of the run.
        """
        returns = self.rule_returns
        scale = max(np.std(returns), abs(np.mean(returns)) / 2) if returns else 0
        return float(np.mean(returns) - self.FLOOR * scale) if scale else -math.inf

    def cancel(self, turn: Turn) -> None:
        """Note that a stint is no longer running."""
        if turn.role >= 0:
            self._running[turn.role] = max(self._running[turn.role] - 1, 0)

    def forget_running_stints(self) -> None:
        self._running[:] = 0

    def _deploy(self) -> None:
        within = self._weights @ self._variances / max(np.maximum(self._weights - 1, 0).sum(), 1)
        self._noise = max(math.sqrt(within), np.std(self._recent) / 3, 1e-3 * (self._highest - self._lowest))
        means, weights = self._estimates()[: FREE + 1], self._weights[: FREE + 1].copy()
        weights[COPY] += min(self._weights[RULE], 1)
        # Each player's own variance, shrunk towards the common one.
        variances = (weights * self._variances[: FREE + 1] + 2 * self._noise**2) / (weights + 2)
        squared_errors, held = variances / np.maximum(weights, 1e-3), self.deployed
        # Welch's standard error of each difference. A rung that has not played for long cannot hold its place by doubt alone.
        errors = np.sqrt(squared_errors + min(squared_errors[held], variances[held]))
        rule = means[COPY] if self.copy_is_true else max(self._means[RULE], means[COPY])
        past = means - rule > self.PAST * np.sqrt(squared_errors + min(squared_errors[COPY], variances[COPY] / 2))
        to_loosen = np.where(past, self.TO_LOOSEN_PAST, self.TO_LOOSEN)
        hurdles = np.where(held < RUNGS, to_loosen, self.TO_TIGHTEN_PAST if past[held] else self.TO_TIGHTEN)
        leads = means - means[held] - hurdles * errors
        leads[weights < 0.5] = -np.inf
        if weights[held] and leads.max() > 0:
            self.deployed = int(leads.argmax())

    def _estimates(self) -> np.ndarray:
        """Each player's mean. With little evidence the copy is taken to be like the rule, and a rung like its neighbours."""
        means, weights = self._means.copy(), self._weights
        if weights[RULE]:
            means[COPY] += (means[RULE] - means[COPY]) * 0.5 / (weights[COPY] + 0.5)
        for rung in (1, 2):
            between = means[rung - 1] + (means[FREE] - means[rung - 1]) / (FREE - rung + 1) * bool(weights[FREE])
            means[rung] += (between - means[rung]) * 0.7 / (weights[rung] + 0.7)
        return means

    def next_turn(self) -> Turn:
        turn = self._choose()
        self._started[turn.player] += 1
        return turn

    def _choose(self) -> Turn:
        for player in (RULE, FREE):
            if not self._started[player]:
                return Turn(player)
        if self.tied or not self._weights[[RULE, FREE]].all():
            charged = self.tied and self._first and self.steps.sum() < self.CHARGED_STEPS
            shares = self.CHARGED_SHARES if charged else self.UNPAID_SHARES
            # Stints that are still running count as steps, or many envs would all get the same player.
            return Turn(int((shares * (self.steps.sum() + self._started.sum() + 1) - self.steps - self._started).argmax()))
        # A stint that is still running is taken to be of the usual length.
        role = int((self._owed + self._length * (self._role_shares() * (1 + self._running.sum()) - self._running)).argmax())
        self._running[role] += 1
        luck = self._rng.standard_normal(FREE + 1) / np.sqrt(self._weights[: FREE + 1] + 0.02)
        draws = self._estimates()[: FREE + 1] + self._noise * (luck + self.TILT * RUNGS)
        # A learner that hardly ever finds a reward alone has more to gain from guided episodes.
        behind = self._means[FREE] < self._means[self._weights > 0].max()
        lost = self._blanks[FREE] > 0.8 and not self.searching and self._rng.random() < (0.75 if behind else 0.5)
        pick = int(draws[: FREE if lost else None].argmax())
        if self.deployed > COPY and self._means[RULE] > self._means[self.deployed] and self._rng.random() < 0.5:
            pick = COPY  # its record may be from before it had learned the rule
        alone = pick if lost else FREE
        players = [alone, alone if self.deployed == FREE else self.deployed + 1, pick, self.deployed, RULE]
        # Exploration costs the learner alone the most, so it challenges a tighter rung without any.
        challenges = role in (1, 2) and self.deployed < players[role] == FREE
        return Turn(players[role], exam=role == 3 or challenges, role=role)

    def _role_shares(self) -> np.ndarray:
        shares = self.ROLE_SHARES.copy()
        shares[0] *= self.SEARCH if self.searching else self.alone
        if self._means[RULE] > self._means[: FREE + 1].max(where=self._weights[: FREE + 1] > 0, initial=-math.inf):
            shares[-1] *= 1 if self.copy_is_true else 4  # only the rule itself can show what it does
        elif self.deployed == FREE:
            shares[-2:] *= [0.5, 0.5 if len(self.rule_returns) < 10 else 0.1]
        if len(self.exam_returns[self.deployed]) < 3:
            shares[-2] *= 2  # the verdict is waiting for them
        return shares / shares.sum()

    def against_the_rule(self, score: float) -> int:
        """1 if a return is clearly above the rule's, -1 if it is clearly below, and else 0."""
        if not (returns := self.rule_returns):
            return 0
        lead = score - float(np.mean(returns))
        margin = 2 * np.std(returns, ddof=1) if len(returns) > 2 else 0.15 * abs(returns[0])
        return int(np.sign(lead)) if abs(lead) > margin else 0
