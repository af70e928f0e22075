from sb3_guided.c51.c51 import C51
from sb3_guided.c51.hc51 import HC51
from sb3_guided.c51.policies import C51Policy, CnnPolicy, MlpPolicy, MultiInputPolicy

__all__ = ["C51", "HC51", "C51Policy", "CnnPolicy", "MlpPolicy", "MultiInputPolicy"]
