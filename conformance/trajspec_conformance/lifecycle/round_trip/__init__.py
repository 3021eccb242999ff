"""What a gateway loses of sessions in which the client sends each reply back as it got it."""
