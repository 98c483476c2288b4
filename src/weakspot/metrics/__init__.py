"""Turn labels and predictions into one loss for each row."""
