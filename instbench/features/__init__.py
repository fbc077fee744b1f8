"""Feature sets, their registry and their store."""
