"""One module for each kind of file, each with `header(source, job)` and `read(source, job)`."""
