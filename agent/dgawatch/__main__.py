from dgawatch.cli import main

main()
