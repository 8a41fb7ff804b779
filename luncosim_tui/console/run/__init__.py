"""What the console knows of a run. Nothing here imports Textual."""
