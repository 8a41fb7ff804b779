"""What the terminal can show, and how little is sent to it."""
