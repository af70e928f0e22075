"""Search spaces for ``rl_zoo3 train -optimize``.

They leave ``policy_kwargs`` alone, because the Zoo would replace the entry's own with them.
"""

from typing import Any


def convert(sampled: dict[str, Any]) -> dict[str, Any]:
    """A trial's parameters as constructor arguments."""
    hyperparams = dict(sampled)
    hyperparams["gamma"] = 1 - hyperparams.pop("one_minus_gamma")
    hyperparams["batch_size"] = 2 ** hyperparams.pop("batch_size_pow")
    return hyperparams


def sample_c51(trial: Any, n_actions: int, n_envs: int, additional_args: dict[str, Any]) -> dict[str, Any]:
    trial.suggest_float("one_minus_gamma", 0.003, 0.1, log=True)
    trial.suggest_int("batch_size_pow", 5, 8)
    trial.suggest_float("learning_rate", 1e-4, 3e-3, log=True)
    trial.suggest_int("target_update_interval", 100, 5000, log=True)
    trial.suggest_float("exploration_fraction", 0.05, 0.6)
    trial.suggest_float("exploration_final_eps", 0.0, 0.2)
    trial.suggest_float("action_gap", 0.0, 0.9)
    trial.suggest_int("n_steps", 1, 1 if additional_args["using_her_replay_buffer"] else 8)
    return convert(trial.params)


def sample_hc51(trial: Any, n_actions: int, n_envs: int, additional_args: dict[str, Any]) -> dict[str, Any]:
    trial.suggest_float("rho_max", 0.6, 0.99)
    return sample_c51(trial, n_actions, n_envs, additional_args)


def _sample_actor_critic(trial: Any, n_actions: int, n_envs: int, additional_args: dict[str, Any]) -> dict[str, Any]:
    trial.suggest_float("one_minus_gamma", 0.003, 0.1, log=True)
    trial.suggest_int("batch_size_pow", 6, 9)
    trial.suggest_float("learning_rate", 1e-4, 3e-3, log=True)
    trial.suggest_float("tau", 0.002, 0.1, log=True)
    trial.suggest_int("n_steps", 1, 1 if additional_args["using_her_replay_buffer"] else 6)
    return convert(trial.params)


def _sample_basics(trial: Any) -> None:
    trial.suggest_float("one_minus_gamma", 0.003, 0.1, log=True)
    trial.suggest_int("batch_size_pow", 5, 8)
    trial.suggest_float("learning_rate", 1e-4, 3e-3, log=True)


def sample_dt_ppo(trial: Any, *args: Any) -> dict[str, Any]:
    _sample_basics(trial)
    trial.suggest_categorical("n_steps", [256, 512, 1024, 2048])
    trial.suggest_int("n_epochs", 2, 10)
    trial.suggest_float("ent_coef", 1e-4, 0.1, log=True)
    return convert(trial.params)


def sample_dt_dqn(trial: Any, *args: Any) -> dict[str, Any]:
    _sample_basics(trial)
    trial.suggest_int("target_update_interval", 100, 5000, log=True)
    trial.suggest_float("exploration_fraction", 0.05, 0.6)
    return convert(trial.params)


SAMPLERS = {
    "c51": sample_c51,
    "hc51": sample_hc51,
    "dsac": _sample_actor_critic,
    "hdsac": _sample_actor_critic,
    "dt_ppo": sample_dt_ppo,
    "dt_dqn": sample_dt_dqn,
    **dict.fromkeys(("dt_sac", "ircr_sac", "ircr_td3", "ircr_c51"), _sample_actor_critic),
}
