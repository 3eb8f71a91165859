"""The typed description of an analysis: its tables, expressions and presets."""
