"""Pure arithmetic on texts, signals and scores. No I/O."""
