"""The checks that refuse input which reads well, but would give a wrong number."""
