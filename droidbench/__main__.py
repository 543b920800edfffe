from droidbench.cli.main import main

main()
