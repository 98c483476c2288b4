"""The result types and their JSON."""
