"""Are the times right?"""
