"""What outlives a process: the ledger, the cache and raw streams."""
