"""From an uploaded zip to checked rows."""
