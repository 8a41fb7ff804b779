"""The requirements and their verdicts."""
