"""What any of our subclasses of SB3 needs: checkpoints, the clock, validation."""
