"""The online fit: `stream` gathers rows into blocks, and `learner` says what each block does."""
