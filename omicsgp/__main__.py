from omicsgp.cli import main

main()
