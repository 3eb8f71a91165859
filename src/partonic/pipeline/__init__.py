"""The commands of the main chain as functions, each in the module of its name."""
