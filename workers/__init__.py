"""The RQ worker that keeps judges warm, and what it does with a shard."""
