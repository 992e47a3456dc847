"""Streams: their speed, their accuracy on steady data, and drift beside river."""
