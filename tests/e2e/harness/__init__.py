"""What the end-to-end tests stand on: the emulator, Lambda's side of a function, an account."""
