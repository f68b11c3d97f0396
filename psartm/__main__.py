from psartm.cli import main

main()
