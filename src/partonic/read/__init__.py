"""From files and arrays to checked events in the one layout."""
