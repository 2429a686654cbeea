"""Frozen data: the facts of a run, compiled rules, reasons, the plan, and the one graph."""
