"""English and Chinese wording that several packages read: statements, and reports of failure."""
