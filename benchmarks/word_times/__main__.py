from benchmarks.word_times.edges import main

main()
