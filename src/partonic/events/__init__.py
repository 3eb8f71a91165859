"""The one layout of events, what is known of their origin, and how samples of them add."""
