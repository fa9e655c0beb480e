"""What people did: published studies, and the user's own."""
