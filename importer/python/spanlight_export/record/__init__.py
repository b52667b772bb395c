"""Runs a model in PyTorch, and finds each layer's time. `measure.record_module` is the way in."""
