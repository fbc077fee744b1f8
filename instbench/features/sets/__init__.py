"""The built-in feature sets. Each is a module with a `features` function and a `VERSION`."""
