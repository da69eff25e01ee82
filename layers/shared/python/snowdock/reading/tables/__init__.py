"""Stage 3: finds the table in each kind of file, and offers it as a grid of text cells."""
