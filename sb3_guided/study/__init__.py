"""``sb3-guided compare``: from a study file to runs, curves and a table."""
