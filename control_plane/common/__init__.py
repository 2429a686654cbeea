"""Reading files and escaping text, which every layer needs."""
