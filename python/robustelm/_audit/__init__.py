"""Finding the wrong cells of a whole table. `inspection` has the steps."""
