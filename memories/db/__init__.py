"""Using Postgres beyond the ORM: locks, job leases, plain SQL and the list of a bank's tables."""
