"""The command `robustelm`."""
