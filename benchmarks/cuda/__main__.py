import sys

from benchmarks.cuda.check import main

main(*sys.argv[1:])
