"""A user's file to a checked table: formats, roles and guards."""
