"""What `init` guesses of a file that has no mapping yet."""
