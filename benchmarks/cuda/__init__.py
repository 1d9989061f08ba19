"""Does it work on a GPU, and keep it busy?"""
