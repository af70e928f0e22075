# HC51 as shipped, on five maps of each Office task.
envs:
  - {name: coffee-map-0, id: OfficeCoffeeMail-v0, env_kwargs: {map_seed: 0}}
  - {name: coffee-map-1, id: OfficeCoffeeMail-v0, env_kwargs: {map_seed: 1}}
  - {name: coffee-map-2, id: OfficeCoffeeMail-v0, env_kwargs: {map_seed: 2}}
  - {name: coffee-map-3, id: OfficeCoffeeMail-v0, env_kwargs: {map_seed: 3}}
  - {name: coffee-map-4, id: OfficeCoffeeMail-v0, env_kwargs: {map_seed: 4}}
  - {name: patrol-map-0, id: OfficePatrol-v0, env_kwargs: {map_seed: 0}}
  - {name: patrol-map-1, id: OfficePatrol-v0, env_kwargs: {map_seed: 1}}
  - {name: patrol-map-2, id: OfficePatrol-v0, env_kwargs: {map_seed: 2}}
  - {name: patrol-map-3, id: OfficePatrol-v0, env_kwargs: {map_seed: 3}}
  - {name: patrol-map-4, id: OfficePatrol-v0, env_kwargs: {map_seed: 4}}
seeds: 1
n_timesteps: 250_000
threshold: 0.9
n_evaluations: 25
eval_episodes: 1
final_episodes: 200
methods:
  hc51: {algo: hc51}
