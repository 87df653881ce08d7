from column_server.cli import main

main()
