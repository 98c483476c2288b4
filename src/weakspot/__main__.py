from weakspot.cli import main

main()
