"""Statistics on tables of measures and trials. Nothing here knows how a listener works."""
