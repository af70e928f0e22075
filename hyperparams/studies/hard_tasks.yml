# HC51 as shipped, on the harder DoorKey tasks.
envs:
  - {id: MiniGrid-DoorKey-16x16-v0, n_timesteps: 200_000, threshold: 0.9}
  - {id: MiniGrid-DoorKey-8x8-4Keys-v0, n_timesteps: 400_000, threshold: 0.65}
seeds: 3
n_evaluations: 5
final_episodes: 200
methods:
  hc51: {algo: hc51}
