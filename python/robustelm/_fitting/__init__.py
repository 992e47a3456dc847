"""The ways to fit: in memory, by search, by passes and by streams."""
