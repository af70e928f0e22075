from sb3_guided.dsac.dsac import DSAC
from sb3_guided.dsac.hdsac import HDSAC
from sb3_guided.dsac.policies import CnnPolicy, MlpPolicy, MultiInputPolicy

__all__ = ["DSAC", "HDSAC", "CnnPolicy", "MlpPolicy", "MultiInputPolicy"]
