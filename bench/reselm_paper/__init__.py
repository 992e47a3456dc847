"""The experiments of the RESELM paper. docs/reselm-paper.md has the results."""
