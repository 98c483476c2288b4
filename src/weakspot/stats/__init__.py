"""Tests and intervals, computed from counts alone."""
