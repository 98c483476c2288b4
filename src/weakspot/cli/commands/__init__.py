"""Each module here declares commands. It imports nothing heavy at its top."""
