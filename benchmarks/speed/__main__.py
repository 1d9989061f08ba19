from benchmarks.speed.lead import main

main()
