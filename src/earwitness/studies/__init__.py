"""Published people, one file a study, and the fetching of public data."""
