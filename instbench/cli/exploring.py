"""Commands that explore."""
