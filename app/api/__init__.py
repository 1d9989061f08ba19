"""The HTTP interfaces: thin adapters between requests and the worker."""
