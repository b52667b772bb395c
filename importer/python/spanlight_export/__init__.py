"""The helper behind `spanlight export`. It needs only PyTorch, and the library that a model comes from."""
