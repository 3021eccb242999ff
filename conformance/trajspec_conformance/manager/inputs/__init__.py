"""What sessions are made of. The machine draws from these at random, and the sweeps go through them in order."""
