"""The model file, pickles and their migrations, and ONNX."""
