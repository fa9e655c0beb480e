"""What people and models share: angles, trials, the listener protocol, files and errors."""
