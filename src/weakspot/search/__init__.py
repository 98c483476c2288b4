"""Count binned rows, and choose rules among the counts."""
