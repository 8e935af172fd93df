from gnnvet.cli import main

main()
