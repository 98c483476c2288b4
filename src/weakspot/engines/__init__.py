"""Where the rows are: in memory, read in batches, or on a Spark cluster."""
