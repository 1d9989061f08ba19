"""Are the words right?"""
