"""Arrays and frames in, one checked form out."""
