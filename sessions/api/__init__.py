"""REST routes for the ledger, and the parts that every route shares."""
