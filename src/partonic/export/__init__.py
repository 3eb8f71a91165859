"""Models for C++ and ONNX: one graph of array operations, which two printers render."""
