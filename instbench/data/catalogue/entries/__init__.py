"""The built-in entries. They are found and read just as those of a user or a package are."""
