from column_client.cli import main

main()
