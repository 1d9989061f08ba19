"""The process that owns a model, and the handle by which every interface uses it.

Native code can crash or hang, and holds the GIL at times; in a process of its own it can do
neither to the server.
"""
