"""Durable background jobs: DBOS keeps the queue, and a folder or bucket keeps the files."""
