"""One base class per kind of data. Each derives what a model leaves out."""
