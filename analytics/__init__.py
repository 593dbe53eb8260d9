"""Read-only figures about a bank, and the pages that show them."""
