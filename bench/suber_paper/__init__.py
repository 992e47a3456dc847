"""The experiments of the SuBER paper. docs/suber-paper.md has the results."""
