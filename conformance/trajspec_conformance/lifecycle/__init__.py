"""The suite for a gateway: the layer that serves requests, and decides which turns a manager ever sees."""
