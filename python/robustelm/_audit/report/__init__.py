"""An audit as its table's owner reads it: in sentences, and as a page of HTML."""
