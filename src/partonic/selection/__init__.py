"""From events to pairs: isolation, objects, cuts and the cut flow."""
