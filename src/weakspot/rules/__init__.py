"""The rule language, and the weighted grid of rules that a search may report."""
