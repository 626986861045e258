from ratecraft.cli import main

main()
