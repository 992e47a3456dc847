"""Groups and spells that are wrong as a whole: the figures of docs/groups-and-time.md."""
