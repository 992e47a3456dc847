"""Methods, hidden layers and options, and the rules that keep them valid."""
