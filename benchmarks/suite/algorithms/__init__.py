"""The section on algorithms and queries."""
