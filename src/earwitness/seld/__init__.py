"""Sound event localisation and detection, in the formats of the DCASE 2019 challenge."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
