"""The totals of many plans, as `replay` shows them."""
