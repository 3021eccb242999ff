"""Everything around a gateway, in the gateway's own process: its loops, its clients and its backend."""
