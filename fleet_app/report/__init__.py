"""One trip as a page: a file that opens offline, and the dashboard's trip page."""
