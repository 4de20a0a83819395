"""The pages of `fleet serve`, and the login that they are behind."""
