"""Floor 7: reports, as text, web pages and files."""
