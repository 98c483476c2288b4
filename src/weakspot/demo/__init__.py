"""What `weakspot demo` shows and writes.

A module here that has a function `samples()` adds files to the folder that `--data` names.
"""
