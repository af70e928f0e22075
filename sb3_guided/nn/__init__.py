"""Networks, and the runner that compiles their updates. Nothing here knows of guidance."""
