"""Plans and reports as text, Markdown, Mermaid and step outputs."""
