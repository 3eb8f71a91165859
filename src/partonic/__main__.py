from partonic.cli.main import main

main()
