"""`weakspot bench`: the commands of a dynamic benchmark."""
