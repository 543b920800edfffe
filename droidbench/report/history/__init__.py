"""`droidbench history`: from folders of runs to its tables, its page and its files."""
