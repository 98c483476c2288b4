"""One file for each schema. A released file is never changed."""
