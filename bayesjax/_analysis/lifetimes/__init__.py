"""What needs the raw lifetimes of a life test."""
