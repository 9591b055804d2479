"""The judges: arrays in, values out. No Redis, SQL or HTTP."""
