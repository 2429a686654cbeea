"""Reads the stages, subprojects, tests, families and framework versions of ROCm/TheRock."""
