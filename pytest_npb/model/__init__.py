"""What is asked for and what is measured, as values. Nothing here reads a file or a device."""
