"""Importing files into a bank, exporting a bank, and restoring such an export."""
