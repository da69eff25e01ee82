"""The loader: loads a table's staged files in one transaction with their audit rows, then archives them."""
