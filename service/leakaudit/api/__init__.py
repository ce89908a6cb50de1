"""The HTTP interface: routes, keys and error replies."""
