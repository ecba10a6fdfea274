"""The score of each unit for the task: find the passages that matter, then the units that matter in them."""
