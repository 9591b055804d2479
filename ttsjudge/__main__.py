from ttsjudge.cli.main import main

main()
