"""The formats that are recognised without a mapping, one module each."""
