import sys

from app.cli import main

if __name__ == "__main__":  # a process that formats a large result imports this too
    sys.exit(main())
