"""Published experiments, repeated on any drives. A package a study; the modules are shared."""
