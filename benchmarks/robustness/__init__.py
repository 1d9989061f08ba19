"""Does it stay up under load and bad input?"""
