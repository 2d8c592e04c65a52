"""Pictures that people made, inputs and edits alike: one reader, and copies without private data."""
