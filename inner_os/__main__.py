from inner_os.cli.main import main

main()
