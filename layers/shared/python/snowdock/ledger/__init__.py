"""Everything that snowdock stores in DynamoDB: each kind of record, with its key and the queries that find it.

`ledger.py` reads and writes records, and `migrations.py` brings those of earlier releases up to date. The field
names and keys in this folder are stored format: changing one needs a migration. docs/architecture.md lists the keys.
"""
