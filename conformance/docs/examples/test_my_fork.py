from trajspec_conformance.testing import conformance_tests

test_conformance = conformance_tests("my_fork:adapter", waivers="waivers.toml")
