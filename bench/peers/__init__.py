"""Times percl beside the libraries that its users would otherwise use."""
