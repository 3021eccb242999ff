from trajspec_conformance.cli import main

main()
