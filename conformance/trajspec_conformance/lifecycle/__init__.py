"""The second subject: a gateway, which serves requests, and decides which turns a manager ever sees."""
