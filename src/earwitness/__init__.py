"""Does this model hear as people do?"""
