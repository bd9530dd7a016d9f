"""Taking timings on a card, from a process that can be killed and replaced."""
