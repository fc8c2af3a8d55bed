"""Tables and charts, made from plain text and arrays."""
