from shallows.cli import main

main()
