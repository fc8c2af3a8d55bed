"""What a table of readings shows before a law is fitted. `errors/replicates.py` has the order."""
