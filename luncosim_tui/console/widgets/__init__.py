"""What the panes and bars are built on."""
