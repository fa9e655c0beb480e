from earwitness.cli.main import main

main()
