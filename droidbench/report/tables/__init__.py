"""Tables that know no format."""
