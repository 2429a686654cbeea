"""Turns a folder of TOML files into a Program: finding, merging, checking and compiling. `load` is the way in."""
