"""Cross sections for any MSSM spectrum. Standard library only: agents use these modules too."""
