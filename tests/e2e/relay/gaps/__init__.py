"""Where the emulators differ from AWS, a module a subject."""
