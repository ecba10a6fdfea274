from cogc.cli import main

main()
