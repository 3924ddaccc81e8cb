from smtriage.cli.app import main

main()
