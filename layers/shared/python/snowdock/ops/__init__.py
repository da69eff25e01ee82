"""What an operator asks of a deployed stack. All of it reads the ledger, so none of it wakes the warehouse."""
