"""What a model must offer, users' functions as models, the untrained baseline, and lesions."""
