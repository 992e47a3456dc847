"""Small tools that every other subpackage may use."""
