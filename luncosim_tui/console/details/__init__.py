"""The pages that Enter opens, stacked so that Esc goes back."""
