SHELL = bash
PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin
PIP = $(BIN)/pip install --quiet --constraint constraints.txt
SB3_VERSION = $(shell sed -n 's/^stable_baselines3==//p' constraints.txt)
SB3_SUITE = $(VENV)/stable_baselines3-$(SB3_VERSION)
DEMO = --algo hc51 --env MiniGrid-DoorKey-8x8-v0
# In this order, paper_ablations reuses runs of paper_doorkey.
STUDIES ?= first_example field field_start own_inputs main_job hard_tasks office_maps untuned c51 ablation paper_doorkey paper_ablations paper_office \
	pendulum pendulum_scaled half_cheetah inverted_pendulum reacher untuned_control paper_reacher paper_inverted_pendulum \
	utility_cartpole utility_mazes utility_dqn episodic_hopper episodic_cheetah rovers delay finishing \
	trust_hc51 trust_hdsac trust_dt_ppo trust_dt_dqn trust_dt_sac

.PHONY: demo test lint test-sb3 docs bench studies robot-arm pretrained

demo: $(VENV)/.installed
	$(BIN)/rl_zoo3 train $(DEMO) --n-timesteps 14000 --progress --verbose 0 --eval-freq -1 --log-folder logs
	@echo "The saved policy alone, on new episodes:"
	@$(BIN)/rl_zoo3 enjoy $(DEMO) --folder logs --deterministic --no-render --env-kwargs max_episode_steps:640 --seed 12345 -n 2000 | tail -n 3

test: $(VENV)/.installed
	$(BIN)/pytest --numprocesses auto --maxprocesses 4

lint: $(VENV)/.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# SB3's own tests of DQN and SAC, run on C51 and DSAC.
test-sb3: $(SB3_SUITE)
	cd $(SB3_SUITE)/tests && PYTHONPATH=$(CURDIR)/tests/sb3_suite $(abspath $(BIN))/pytest -p ours_in_place --numprocesses auto --maxprocesses 4 -q -rx

docs: $(VENV)/.installed
	$(BIN)/sphinx-build --fail-on-warning docs dist/docs

bench: $(VENV)/.installed
	$(PIP) --editable '.[bench]'
	set -e; for name in speed zoo sweep inputs buffers parallel; do $(BIN)/python tests/benchmarks/$$name.py; done

# Trains the shipped agents anew. Their tests guard the checkpoint format, so keep the old files in tests/stored/ first.
pretrained: $(VENV)/.installed
	set -e; tail -n +2 sb3_guided/pretrained/scores.csv | while IFS=, read algo env _; do \
		rm -rf logs/shipped; $(BIN)/rl_zoo3 train --algo $$algo --env $$env --seed 0 --eval-freq -1 -f logs/shipped; \
		$(BIN)/python scripts/ship_agent.py logs/shipped/$$algo/$${env}_1; \
	done

# Runs the shipped studies, and renews their summaries and pictures in docs/results/.
studies: $(VENV)/.installed
	$(PIP) --editable '.[studies]'
	$(BIN)/python hyperparams/studies/pilot_logs.py
	set -e; for study in $(STUDIES); do \
		out=results/$${study/paper_ablations/paper_doorkey}; rm -f $$out/*.png; \
		$(BIN)/sb3-guided compare studies/$$study.yml --out $$out; \
		mkdir -p docs/results/$$study; cp $$out/summary.csv $$out/*.png docs/results/$$study; \
	done

# gymnasium-robotics fails on MuJoCo 4, so it gets a virtual environment of its own.
robot-arm:
	$(PYTHON) -m venv dist/robot-arm
	dist/robot-arm/bin/pip install --quiet --editable . gymnasium-robotics==1.4.2 mujoco==3.8.1
	set -e; for seed in 0 1 2 3 4; do dist/robot-arm/bin/python hyperparams/studies/fetch_script.py $$seed; done

$(VENV)/pyvenv.cfg: .python-version
	$(PYTHON) -m venv --clear $(VENV)

# Box2D has no wheel. Its build runs SWIG, which an isolated build would not see.
$(VENV)/.installed: $(VENV)/pyvenv.cfg pyproject.toml constraints.txt $(wildcard startup/*.*)
	$(PIP) setuptools swig
	PATH="$(abspath $(BIN)):$$PATH" $(PIP) --no-build-isolation box2d-py
	$(PIP) --editable '.[dev]'
	touch $@

$(SB3_SUITE): $(VENV)/.installed
	$(BIN)/pip download --quiet --no-deps --no-binary stable-baselines3 --dest $(VENV) stable-baselines3==$(SB3_VERSION)
	tar -xzf $@.tar.gz -C $(VENV)
	touch $@
