"""The parts that `sampling.py` runs: proposals, weighted draws, walkers, the evidence and checkpoints."""
