from benchmarks.accuracy.error_rates import main

main()
