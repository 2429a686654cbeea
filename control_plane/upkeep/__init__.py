"""Reconcilers that write to GitHub: each reads the state, works out steps purely, then takes them."""
