"""What a trial found, and what each of its drivers is shown."""
