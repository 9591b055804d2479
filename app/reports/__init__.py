"""Reports: building them from measurements, comparing them, gating on them and writing them out."""
