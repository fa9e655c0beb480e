"""One reader a published study."""
