from hnsc_dist.cli.main import main

main()
