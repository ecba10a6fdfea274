"""Every English and Chinese wording pattern, and nothing else."""
