"""The machinery under the lab modules: what no lecture teaches."""
